file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(proa_cli ${sources})
target_link_libraries(proa_cli PRIVATE proa::proa proa_cli11 proa_fmt proa_json)
target_compile_definitions(proa_cli PRIVATE FMT_HEADER_ONLY)
# Nothing here is hot, and these header libraries are slow to optimize.
target_compile_options(proa_cli PRIVATE -O1)
proa_precompile(proa_cli cli <fmt/format.h> <nlohmann/json.hpp>)
set_target_properties(proa_cli PROPERTIES
  OUTPUT_NAME proa RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
