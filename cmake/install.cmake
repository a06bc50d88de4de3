# What `cmake --install` and the wheel hold. Nothing installed refers to the build folder.

if(SKBUILD)
  # A wheel cannot hold the symbolic links of a versioned library, and has no use for them.
  set(library_folder proa)
  install(TARGETS proa proa_python LIBRARY DESTINATION ${library_folder})
  install(TARGETS proa_cli RUNTIME DESTINATION ${library_folder}/bin)
  set_target_properties(proa_python PROPERTIES INSTALL_RPATH $ORIGIN)
  set_target_properties(proa_cli PROPERTIES INSTALL_RPATH $ORIGIN/..)
  set(bundle_folder .)
else()
  set(library_folder ${CMAKE_INSTALL_LIBDIR})
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/proa)
  # Before 1.0, any minor version may change the ABI.
  set_target_properties(proa PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  install(TARGETS proa proa_paddle_inference EXPORT proa FILE_SET HEADERS)
  install(EXPORT proa NAMESPACE proa:: FILE proaConfig.cmake DESTINATION ${package_folder})
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(proaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/proaConfigVersion.cmake DESTINATION ${package_folder})
  if(TARGET proa_cli)
    install(TARGETS proa_cli)
    file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(proa_cli PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})
  endif()
  set(bundle_folder proa)
endif()

if(TARGET proa_cuda_library)
  install(TARGETS proa_cuda_library LIBRARY DESTINATION ${library_folder})
  if(SKBUILD)
    # Where NVIDIA's wheels put cuBLASLt and cuDNN.
    set_target_properties(proa_cuda_library PROPERTIES
      INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cudnn/lib")
  endif()
endif()

# Built from source, miniz is part of libproa. A packaged one is a shared library, perhaps inside the
# build folder, so a private copy goes with libproa.
if(TARGET miniz::miniz AND NOT TARGET miniz)
  get_target_property(miniz_type miniz::miniz TYPE)
  if(miniz_type STREQUAL "SHARED_LIBRARY")
    install(FILES $<TARGET_FILE:miniz::miniz> RENAME $<TARGET_SONAME_FILE_NAME:miniz::miniz>
            DESTINATION ${library_folder}/${bundle_folder})
    set_target_properties(proa PROPERTIES INSTALL_RPATH $ORIGIN/${bundle_folder})
  endif()
endif()
