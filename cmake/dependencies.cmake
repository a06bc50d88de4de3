# The third-party libraries, and the rooms that use them. All but miniz are used as headers alone.

include(${CMAKE_CURRENT_LIST_DIR}/provide.cmake)
find_package(Threads REQUIRED)

# src/base/fmt.cc instantiates what fmt 12 leaves to its library.
proa_provide(fmt AS proa_fmt VERSION 12.1...<13 TARGET fmt::fmt HEADERS_IN include
  CONDA fmt=12.2.0
  SOURCE URL https://github.com/fmtlib/fmt/archive/12.2.0.tar.gz
         URL_HASH SHA256=8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0)

proa_provide(hwy AS proa_highway VERSION 1.4 TARGET hwy::hwy HEADERS_IN .
  CONDA libhwy=1.4.0
  SOURCE URL https://github.com/google/highway/archive/refs/tags/1.4.0.tar.gz
         URL_HASH SHA256=e72241ac9524bb653ae52ced768b508045d4438726a303f10181a38f764a453c)
target_compile_definitions(proa_highway INTERFACE HWY_HEADER_ONLY)

proa_provide(nlohmann_json AS proa_json VERSION 3.11 TARGET nlohmann_json::nlohmann_json
  HEADERS_IN include
  CONDA nlohmann_json=3.12.0
  SOURCE URL https://github.com/nlohmann/json/archive/v3.12.0.tar.gz
         URL_HASH SHA256=4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)

proa_provide(protozero AS proa_protozero HEADER protozero/pbf_reader.hpp HEADERS_IN include
  DEBIAN libprotozero-dev
  SOURCE GIT_REPOSITORY https://github.com/mapbox/protozero.git GIT_TAG v1.7.1 GIT_SHALLOW ON)

proa_provide(flatbuffers AS proa_flatbuffers VERSION 23.1 TARGET flatbuffers::flatbuffers
  HEADERS_IN include
  CONDA flatbuffers=25.12.19
  SOURCE GIT_REPOSITORY https://github.com/google/flatbuffers.git GIT_TAG v25.12.19 GIT_SHALLOW ON)

proa_provide(magic_enum AS proa_magic_enum VERSION 0.9.7 TARGET magic_enum::magic_enum
  HEADERS_IN include
  CONDA magic_enum=0.9.8
  SOURCE GIT_REPOSITORY https://github.com/Neargye/magic_enum.git GIT_TAG v0.9.8 GIT_SHALLOW ON)

proa_provide(xxhash AS proa_xxhash HEADER xxhash.h HEADERS_IN .
  DEBIAN libxxhash-dev
  SOURCE GIT_REPOSITORY https://github.com/Cyan4973/xxHash.git GIT_TAG v0.8.3 GIT_SHALLOW ON)

proa_provide(miniz AS proa_miniz VERSION 3.0 TARGET miniz::miniz SOURCE_TARGETS miniz
  CONDA miniz=3.1.1
  SOURCE URL https://github.com/richgel999/miniz/archive/refs/tags/3.1.1.tar.gz
         URL_HASH SHA256=8bb29c7bd6f22356e5583e794bed4a0b3e6dfcbcadb49974fc9270ccca1e5557)

if(PROA_CLI)
  proa_provide(CLI11 AS proa_cli11 VERSION 2.4 TARGET CLI11::CLI11 HEADERS_IN include
    CONDA cli11=2.7.2
    SOURCE URL https://github.com/CLIUtils/CLI11/archive/v2.7.2.tar.gz
           URL_HASH SHA256=46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)
endif()

if(PROA_TESTS)
  # Not from conda-forge, whose build links only against conda's own libstdc++.
  proa_provide(GTest AS proa_gtest VERSION 1.11 TARGET GTest::gmock GTest::gtest_main
    SOURCE_TARGETS gmock gtest_main
    DEBIAN libgtest-dev libgmock-dev
    SOURCE GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.15.2 GIT_SHALLOW ON)
endif()

set(PROA_tensor_LIBRARIES proa_miniz)
set(PROA_base_LIBRARIES ${CMAKE_DL_LIBS})
set(PROA_ops_LIBRARIES proa_magic_enum)
set(PROA_formats_LIBRARIES proa_flatbuffers proa_json proa_protozero proa_xxhash)
set(PROA_cpu_LIBRARIES proa_highway)
