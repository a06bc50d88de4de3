# A script for `cmake -P`, which unpacks Debian's user-mode emulators into the working folder.

include(${CMAKE_CURRENT_LIST_DIR}/provide.cmake)
if(NOT PROA_APT)
  message(FATAL_ERROR "The emulated CPUs need Debian's qemu-user-static package, and so apt-get")
endif()
_proa_install_from_debian(${CMAKE_BINARY_DIR}/qemu qemu-user-static)
