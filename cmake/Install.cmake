# `cmake --install` and `cpack`: the program, the library with its headers and CMake package, and
# the manual.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS multibeam)
install(TARGETS multibeam_library EXPORT multibeam INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/multibeam/multibeam.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/multibeam)
install(FILES io/candidate.h io/detection.h io/error.h io/kind.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/multibeam/io)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/multibeam)
install(EXPORT multibeam NAMESPACE multibeam:: FILE multibeamConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(multibeamConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/multibeamConfigVersion.cmake DESTINATION ${package_dir})

install(DIRECTORY data/ DESTINATION ${CMAKE_INSTALL_DATADIR}/multibeam)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "multibeam" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
    "Finds carriers, spikes, beam crossings, pulse trains and echoes in voltage recordings,
sifts them from interference, and draws each candidate.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
if(MULTIBEAM_HAS_CUDA)
  # A toolkit need not come from a package, so this cannot be a hard dependency.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
      libcufft-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CUDAToolkit_LIBRARY_DIR})
endif()
include(CPack)
