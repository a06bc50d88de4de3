# proa_provide(), which makes a third-party library available.

include(FetchContent)
find_program(PROA_CONDA NAMES micromamba mamba conda)
find_program(PROA_APT apt-get)

function(_proa_install_from_conda prefix package)
  # --no-deps keeps conda's own libstdc++ off the run path.
  execute_process(
    COMMAND ${PROA_CONDA} create --yes --quiet --prefix ${prefix} --no-deps
            --override-channels --channel conda-forge ${package}
    OUTPUT_QUIET)
endfunction()

# Unpacks the packages, with package lists of its own, so it needs no root and changes no system file.
function(_proa_install_from_debian prefix)
  set(state ${CMAKE_BINARY_DIR}/_deps/apt)
  set(apt ${PROA_APT} -qq -o Dir::State::Lists=${state}/lists -o Dir::Cache=${state}/cache
          ${PROA_APT_OPTIONS})
  if(NOT EXISTS ${state})
    file(MAKE_DIRECTORY ${state}/lists/partial ${state}/cache)
    execute_process(COMMAND ${apt} update)
  endif()
  file(MAKE_DIRECTORY ${prefix})
  execute_process(COMMAND ${apt} download ${ARGN} WORKING_DIRECTORY ${prefix})
  file(GLOB archives ${prefix}/*.deb)
  foreach(archive IN LISTS archives)
    execute_process(COMMAND dpkg-deb --extract ${archive} ${prefix} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
endfunction()

macro(_proa_find)
  if(arg_HEADER)
    find_path(${name}_INCLUDE_DIR ${arg_HEADER} PATHS ${prefix}/usr/include)
    set(found ${${name}_INCLUDE_DIR})
  else()
    find_package(${name} ${arg_VERSION} CONFIG QUIET PATHS ${prefix} ${prefix}/usr)
    set(found ${${name}_FOUND})
  endif()
endmacro()

# Takes the first of: an installed copy; a package manager's, unpacked into the build folder; the
# source. Defines the interface target that AS names.
#
#   VERSION, TARGET  the CMake package's lowest version and its target, or
#   HEADER           a header to look for, if the library installs no CMake package
#   CONDA, DEBIAN    its name in conda-forge, or its packages in Debian
#   SOURCE           FetchContent's download options
#   HEADERS_IN       use only its headers, which are in this folder of the source, or
#   SOURCE_TARGETS   the targets that its source defines
function(proa_provide name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "AS;VERSION;HEADER;CONDA;HEADERS_IN"
                        "TARGET;DEBIAN;SOURCE;SOURCE_TARGETS")
  set(prefix ${CMAKE_BINARY_DIR}/_deps/${name}-package)
  _proa_find()
  if(NOT found AND NOT PROA_${name}_FROM_SOURCE)
    # Conda's packages are the host's, so another processor can use only their headers.
    if(arg_CONDA AND PROA_CONDA AND (arg_HEADERS_IN OR NOT CMAKE_CROSSCOMPILING))
      message(STATUS "Fetching ${arg_CONDA} from conda-forge")
      _proa_install_from_conda(${prefix} ${arg_CONDA})
    elseif(arg_DEBIAN AND PROA_APT)
      message(STATUS "Fetching ${name} with apt-get")
      _proa_install_from_debian(${prefix} ${arg_DEBIAN})
    endif()
    _proa_find()
  endif()

  if(NOT found)
    message(STATUS "Fetching the source of ${name}")
    if(arg_HEADERS_IN)
      # A folder with no CMakeLists.txt: the source is unpacked, and none of it is built.
      list(APPEND arg_SOURCE SOURCE_SUBDIR headers-only)
    endif()
    set(BUILD_SHARED_LIBS OFF)
    set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
    FetchContent_Declare(${name} ${arg_SOURCE} SYSTEM)
    FetchContent_MakeAvailable(${name})
    FetchContent_GetProperties(${name} SOURCE_DIR source)
    if(NOT arg_HEADERS_IN)
      set_property(DIRECTORY ${source} PROPERTY EXCLUDE_FROM_ALL ON)
    endif()
    set(PROA_${name}_FROM_SOURCE ON CACHE INTERNAL "The package manager need not be asked again")
    set(headers ${source}/${arg_HEADERS_IN})
    set(arg_TARGET ${arg_SOURCE_TARGETS})
  elseif(arg_HEADER)
    set(headers ${${name}_INCLUDE_DIR})
  else()
    set(headers $<TARGET_PROPERTY:${arg_TARGET},INTERFACE_INCLUDE_DIRECTORIES>)
  endif()

  add_library(${arg_AS} INTERFACE)
  if(arg_HEADERS_IN)
    target_include_directories(${arg_AS} SYSTEM INTERFACE ${headers})
  else()
    target_link_libraries(${arg_AS} INTERFACE ${arg_TARGET})
  endif()
endfunction()
