# Installs the headers and the files that find_package(hastings) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/hastings")
set(eigen_dir "${CMAKE_INSTALL_DATADIR}/hastings/eigen")

install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(TARGETS hastings EXPORT hastings INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT hastings NAMESPACE hastings:: FILE hastings-targets.cmake
        DESTINATION "${package_dir}")

# On a machine without Eigen the package would be of no use without the downloaded copy.
if(hastings_eigen_fetched)
  file(GLOB eigen_licences "${hastings_eigen_dirs}/COPYING*")
  install(DIRECTORY "${hastings_eigen_dirs}/Eigen" DESTINATION "${eigen_dir}" MESSAGE_NEVER)
  install(FILES ${eigen_licences} DESTINATION "${eigen_dir}")
endif()

configure_package_config_file(cmake/hastings-config.cmake.in hastings-config.cmake
                              INSTALL_DESTINATION "${package_dir}" PATH_VARS eigen_dir)
write_basic_package_version_file(hastings-config-version.cmake COMPATIBILITY SameMajorVersion
                                 ARCH_INDEPENDENT)
install(FILES "${PROJECT_BINARY_DIR}/hastings-config.cmake"
              "${PROJECT_BINARY_DIR}/hastings-config-version.cmake" DESTINATION "${package_dir}")
