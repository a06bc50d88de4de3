# Compiler settings for all of proa's targets. There is no -march: kernels are chosen at run time.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
# Only the kernels gain from -O3; elsewhere it costs size and compile time.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A change inside libproa needs no relinking of the programs that use it.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

# Leaving a field out of a designated initializer is how a caller takes its default.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlapping copies inside std::string's own operators (GCC bug 105329).
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # It reports GCC 12's own use of a deprecated function within std::stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
endif()

if(PROA_SANITIZE)
  add_compile_options(-fsanitize=${PROA_SANITIZE} -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=${PROA_SANITIZE})
endif()
if(PROA_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Parsing the standard library's headers is over a third of the build. The first target of a `group`
# precompiles them, and the others, which must have the same flags, share its result.
function(proa_precompile target group)
  if(NOT PROA_PRECOMPILE)
    return()
  endif()
  get_property(owner GLOBAL PROPERTY proa_precompiled_${group})
  if(owner)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  else()
    target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <deque> <filesystem> <functional>
      <list> <map> <memory> <numeric> <optional> <span> <unordered_map> <variant> <vector> ${ARGN})
    set_property(GLOBAL PROPERTY proa_precompiled_${group} ${target})
  endif()
endfunction()

find_program(PROA_CCACHE ccache)
if(PROA_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Paths under this folder are hashed as relative ones, so that builds and clones share results.
  cmake_path(IS_PREFIX CMAKE_SOURCE_DIR ${CMAKE_BINARY_DIR} builds_inside_source)
  if(builds_inside_source)
    set(ccache_base ${CMAKE_SOURCE_DIR})
  else()
    set(ccache_base ${CMAKE_BINARY_DIR})
  endif()
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${ccache_base}
      CCACHE_SLOPPINESS=pch_defines,time_macros ${PROA_CCACHE})
endif()
