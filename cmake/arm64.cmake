# A toolchain file that builds for ARM64 with the cross compiler of Debian and Ubuntu.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
# The packages that proa_provide() fetches.
set(PROA_CONDA_OPTIONS --platform linux-aarch64)
set(PROA_APT_OPTIONS -o APT::Architecture=arm64 -o APT::Architectures=arm64)
