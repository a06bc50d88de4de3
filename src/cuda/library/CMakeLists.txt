# libproa_cuda, which libproa opens from its own folder when an engine asks for a GPU. The CUDA
# runtime is linked into it, and it opens cuBLASLt and cuDNN only when it has a use for them.

# The code for 8.0 also runs on 8.6 to 8.9, and newer GPUs compile the PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
enable_language(CUDA)
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  # Debian 12 has 3.25.1, which does not know that nvcc takes C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc *.cu)
add_library(proa_cuda_library MODULE ${sources})
add_dependencies(proa_back_ends proa_cuda_library)
target_include_directories(proa_cuda_library PRIVATE . ../.. ../../../include)
target_include_directories(proa_cuda_library SYSTEM PRIVATE ${PROA_CUDNN_INCLUDE_DIR})
target_link_libraries(proa_cuda_library PRIVATE proa_fmt CUDA::cudart_static ${CMAKE_DL_LIBS})
# Kernels call the operators' own constexpr functions. A multiply and an add are fused only where
# the source says so, since a resize must pick the same pixel as it does on the CPU.
target_compile_options(proa_cuda_library PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr --fmad=false --threads=0>)
target_link_options(proa_cuda_library PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(proa_cuda_library PROPERTIES
  OUTPUT_NAME proa_cuda LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
