# A GoogleTest program per room, named ROOM_test. It links the objects of that room and of those
# before it, so a test reaches internals, and a room that calls a later one fails to link.

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
if(support_sources)
  # An archive, so that a program takes only the helpers that it calls.
  add_library(proa_test_support STATIC EXCLUDE_FROM_ALL ${support_sources})
  target_include_directories(proa_test_support PRIVATE . ../include ../src)
  target_link_libraries(proa_test_support PRIVATE proa_fmt proa_gtest proa_protozero)
  target_compile_options(proa_test_support PRIVATE -O1)
  target_compile_definitions(proa_test_support PRIVATE PROA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endif()

# It stands in for libproa_cuda. Its fibers change stacks, which the sanitizers cannot follow.
add_library(proa_cuda_emulator MODULE cuda/emulator/block.cc cuda/emulator/table.cc)
target_include_directories(proa_cuda_emulator PRIVATE cuda/emulator ../include ../src)
target_link_libraries(proa_cuda_emulator PRIVATE proa_fmt)
target_compile_options(proa_cuda_emulator PRIVATE -ffp-contract=off -fno-strict-aliasing
  -fno-sanitize=address,thread)

set(libraries proa_gtest)
foreach(room IN LISTS PROA_ROOMS)
  list(APPEND libraries proa_${room})
  if(room STREQUAL "ops" AND support_sources)
    list(APPEND libraries proa_test_support)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${room}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/emulator/[^/]+$")
  if(sources)
    add_executable(${room}_test ${sources})
    target_include_directories(${room}_test PRIVATE .)
    target_link_libraries(${room}_test PRIVATE ${libraries})
    # Tests take far longer to compile than to run.
    target_compile_options(${room}_test PRIVATE -O0)
    proa_precompile(${room}_test tests <gmock/gmock.h>)
    target_compile_definitions(${room}_test PRIVATE PROA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    add_test(NAME ${room} COMMAND ${room}_test --gtest_brief=1)
    set_tests_properties(${room} PROPERTIES
      ENVIRONMENT PROA_CUDA_LIBRARY=$<TARGET_FILE:proa_cuda_emulator>)
  endif()
endforeach()

# A Python test builds this against an installation. Here it is compiled for the linter's sake.
add_library(paddle_program OBJECT compat/segment.cc)
target_include_directories(paddle_program PRIVATE ../include/proa/compat)
target_compile_options(paddle_program PRIVATE -O0)

# The tests of faults make each allocation fail in turn.
target_link_options(api_test PRIVATE LINKER:--wrap=malloc,--wrap=mmap,--wrap=mremap)

# Without libFuzzer it is only compiled, for the linter's sake.
file(GLOB fuzzer_sources CONFIGURE_DEPENDS fuzz/*.cc)
add_library(proa_fuzz OBJECT ${fuzzer_sources})
target_include_directories(proa_fuzz PRIVATE . ../include ../src)
target_link_libraries(proa_fuzz PRIVATE proa_fmt proa_protozero)
target_compile_options(proa_fuzz PRIVATE -O0)
if(PROA_FUZZ)
  target_compile_options(proa_fuzz PRIVATE -O1 -fno-sanitize=fuzzer-no-link)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE proa_fuzz ${room_libraries})
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
