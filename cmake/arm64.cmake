# A toolchain file that builds for ARM64 with the cross compiler of Debian and Ubuntu.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
# For the Debian packages that proa_provide() fetches.
set(PROA_APT_OPTIONS -o APT::Architecture=arm64 -o APT::Architectures=arm64)
