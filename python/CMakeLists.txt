find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(proa_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN proa ${sources})
target_link_libraries(proa_python PRIVATE proa::proa)

# The package is laid out in the build folder as it is in the wheel, with links to its sources, so
# that this folder can go on Python's path.
set(package ${CMAKE_CURRENT_BINARY_DIR}/proa)
set_target_properties(proa_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/proa ${package}/bin/proa SYMBOLIC)
file(GLOB package_files CONFIGURE_DEPENDS proa/*.py proa/*.pyi proa/py.typed proa/compat proa/ray)
foreach(file IN LISTS package_files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
