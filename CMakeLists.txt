cmake_minimum_required(VERSION 3.25)
project(proa VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "An inference engine for PaddlePaddle and ONNX models")

option(PROA_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})
option(PROA_CLI "Build the proa command" ${PROJECT_IS_TOP_LEVEL})
option(PROA_PYTHON "Build the Python package (needs nanobind from PyPI)" OFF)
option(PROA_CUDA "Build the CUDA back end, if nvcc is found" ON)
option(PROA_PRECOMPILE "Precompile the headers that most files include" OFF)
set(PROA_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined or thread")
option(PROA_FUZZ "Build the fuzzer too, which needs Clang" OFF)

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

# The rooms of src/, each of which may use only those before it.
set(PROA_ROOMS base tensor graph ops formats optimize runtime cpu cuda api)

# An object library per room, so that a room builds and is tested without those after it.
foreach(room IN LISTS PROA_ROOMS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${room}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/src/cuda/library/[^/]+$")
  add_library(proa_${room} OBJECT ${sources})
  target_include_directories(proa_${room} PUBLIC include src)
  target_link_libraries(proa_${room} PUBLIC proa_fmt Threads::Threads ${PROA_${room}_LIBRARIES})
  target_compile_definitions(proa_${room} PRIVATE PROA_VERSION="${PROJECT_VERSION}")
  proa_precompile(proa_${room} rooms)
endforeach()

# With contraction on, the compiler would fuse a multiply and an add in a loop's body but not in its
# remainder, and an element's bits would depend on where a tile ends.
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS src/cpu/simd/*.cc)
set(simd_options -ffp-contract=off -O3)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # This pass moves a tile's loads to the top of its loop, and its sums then spill.
  list(APPEND simd_options -fno-schedule-insns)
endif()
if(PROA_SANITIZE)
  # An unrolled register tile would take many minutes to compile.
  list(APPEND simd_options -Og)
endif()
if(PROA_FUZZ)
  # Tracing their loops would slow each run, and guide the fuzzer nowhere.
  list(APPEND simd_options -fno-sanitize=fuzzer-no-link)
endif()
set_source_files_properties(${simd_sources} PROPERTIES
  COMPILE_OPTIONS "${simd_options}" SKIP_PRECOMPILE_HEADERS ON)

add_library(proa SHARED)
add_library(proa::proa ALIAS proa)
list(TRANSFORM PROA_ROOMS PREPEND proa_ OUTPUT_VARIABLE room_libraries)
target_link_libraries(proa PRIVATE ${room_libraries})
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS include/proa/*.h)
target_sources(proa PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${public_headers})
target_compile_features(proa PUBLIC cxx_std_20)
target_link_options(proa PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(proa PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)

# For programs written against Paddle's C++ API, which keep their own language standard.
add_library(proa_paddle_inference INTERFACE)
add_library(proa::paddle_inference ALIAS proa_paddle_inference)
set_target_properties(proa_paddle_inference PROPERTIES EXPORT_NAME paddle_inference)
target_link_libraries(proa_paddle_inference INTERFACE $<LINK_ONLY:proa>)
target_include_directories(proa_paddle_inference INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/proa/compat>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/proa/compat>)

# The libraries that libproa opens on demand.
add_custom_target(proa_back_ends)
if(PROA_CUDA)
  find_package(CUDAToolkit 13 QUIET)
  find_path(PROA_CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(CUDAToolkit_NVCC_EXECUTABLE AND CUDAToolkit_FOUND AND PROA_CUDNN_INCLUDE_DIR)
    add_subdirectory(src/cuda/library)
  else()
    message(STATUS "No CUDA back end: it needs nvcc 13 and cuDNN's headers")
  endif()
endif()
if(PROA_CLI)
  add_subdirectory(cli)
endif()
if(PROA_PYTHON)
  add_subdirectory(python)
endif()
if(PROA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(cmake/install.cmake)
