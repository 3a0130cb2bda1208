# What `cmake --install` and CPack deliver: the headers, a CMake package and a pkg-config file. Each finds the headers
# from its own place, so the whole can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(cmake_folder "${CMAKE_INSTALL_DATADIR}/cmake/memlet")
set(pkgconfig_folder "${CMAKE_INSTALL_DATADIR}/pkgconfig")
file(RELATIVE_PATH headers_from_cmake "${CMAKE_INSTALL_FULL_DATADIR}/cmake/memlet" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH headers_from_pkgconfig "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

set(installed_options "")
foreach(option IN ITEMS MEMLET_USE_OPENBLAS MEMLET_USE_OPENMP MEMLET_USE_CUDA MEMLET_VECTOR_BYTES)
    string(APPEND installed_options "\n            \"${option}=${${option}}\"")
endforeach()
configure_file(cmake/memlet-config.cmake.in package/memlet-config.cmake @ONLY)
write_basic_package_version_file(package/memlet-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

# pkg-config has no optional dependencies, so it names those that were found here.
set(pc_requires "eigen3 >= 3.4")
if(MEMLET_HAS_OPENBLAS)
    string(APPEND pc_requires ", openblas")
    string(APPEND pc_cflags " -DMEMLET_HAS_OPENBLAS=1")
endif()
if(MEMLET_HAS_OPENMP)
    string(APPEND pc_cflags " -fopenmp")
    string(APPEND pc_libs " -fopenmp")
endif()
if(NOT MEMLET_VECTOR_BYTES STREQUAL "")
    string(APPEND pc_cflags " -DMEMLET_VECTOR_BYTES=${MEMLET_VECTOR_BYTES}")
endif()
configure_file(cmake/memlet.pc.in package/memlet.pc @ONLY)

set(made "${PROJECT_BINARY_DIR}/package")
install(DIRECTORY include/memlet TYPE INCLUDE)
install(FILES cmake/targets.cmake "${made}/memlet-config.cmake" "${made}/memlet-config-version.cmake"
        DESTINATION "${cmake_folder}")
install(FILES "${made}/memlet.pc" DESTINATION "${pkgconfig_folder}")
install(FILES LICENSE TYPE DOC)

# Nothing that is installed is built.
set(CMAKE_SKIP_INSTALL_ALL_DEPENDENCY ON)
set(CMAKE_SKIP_PACKAGE_ALL_DEPENDENCY ON)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "memlet-${PROJECT_VERSION}")
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build[^/]*|[.]git)(/|$)")
include(CPack)
