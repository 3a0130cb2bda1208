# What the target `memlet` brings with it. Sets MEMLET_HAS_OPENBLAS, MEMLET_HAS_OPENMP and MEMLET_HAS_PAPI.

if(NOT TARGET Eigen3::Eigen AND MEMLET_EIGEN_INCLUDE_DIR)
    add_library(Eigen3::Eigen INTERFACE IMPORTED)
    target_include_directories(Eigen3::Eigen INTERFACE "${MEMLET_EIGEN_INCLUDE_DIR}")
elseif(NOT TARGET Eigen3::Eigen)
    # No version is named: Eigen 5 would refuse a request for 3.4.
    find_package(Eigen3 QUIET NO_MODULE)
    if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
        message(FATAL_ERROR "memlet needs Eigen 3.4 or later (libeigen3-dev). If it is installed, set Eigen3_DIR or "
                            "MEMLET_EIGEN_INCLUDE_DIR.")
    endif()
endif()
target_link_libraries(memlet INTERFACE Eigen3::Eigen)

find_path(MEMLET_HANA_INCLUDE_DIR boost/hana.hpp HINTS ${Boost_INCLUDE_DIRS} ${BOOST_ROOT} PATH_SUFFIXES include)
if(NOT MEMLET_HANA_INCLUDE_DIR)
    message(FATAL_ERROR "memlet needs Boost.Hana (libboost-dev). If it is installed, set MEMLET_HANA_INCLUDE_DIR.")
endif()
target_include_directories(memlet SYSTEM INTERFACE "${MEMLET_HANA_INCLUDE_DIR}")

set(MEMLET_HAS_OPENBLAS OFF)
if(MEMLET_USE_OPENBLAS)
    # A bare cblas.h may be Netlib's; OpenBLAS's own lies beside openblas_config.h. Debian installs up to three builds
    # side by side, and the OpenMP one shares its threads with ours.
    set(flavours openblas-openmp openblas-pthread openblas-serial openblas)
    find_path(MEMLET_OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES ${flavours})
    find_library(MEMLET_OPENBLAS_LIBRARY openblas PATH_SUFFIXES ${flavours})
    if(MEMLET_OPENBLAS_LIBRARY AND EXISTS "${MEMLET_OPENBLAS_INCLUDE_DIR}/cblas.h")
        set(MEMLET_HAS_OPENBLAS ON)
        target_include_directories(memlet SYSTEM INTERFACE "${MEMLET_OPENBLAS_INCLUDE_DIR}")
        target_link_libraries(memlet INTERFACE "${MEMLET_OPENBLAS_LIBRARY}")
        target_compile_definitions(memlet INTERFACE MEMLET_HAS_OPENBLAS=1)
    endif()
endif()

set(MEMLET_HAS_OPENMP OFF)
if(MEMLET_USE_OPENMP)
    find_package(OpenMP QUIET COMPONENTS CXX)
    if(OpenMP_CXX_FOUND)
        set(MEMLET_HAS_OPENMP ON)
        target_link_libraries(memlet INTERFACE OpenMP::OpenMP_CXX)
        # Host code in a .cu file must be the same code as in a .cpp file.
        target_compile_options(memlet INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-fopenmp>")
    endif()
endif()

# Only a program that links memlet::papi depends on it.
set(MEMLET_HAS_PAPI OFF)
find_path(MEMLET_PAPI_INCLUDE_DIR papi.h)
find_library(MEMLET_PAPI_LIBRARY papi)
if(MEMLET_PAPI_INCLUDE_DIR AND MEMLET_PAPI_LIBRARY)
    set(MEMLET_HAS_PAPI ON)
    add_library(memlet_papi INTERFACE)
    add_library(memlet::papi ALIAS memlet_papi)
    target_include_directories(memlet_papi SYSTEM INTERFACE "${MEMLET_PAPI_INCLUDE_DIR}")
    target_link_libraries(memlet_papi INTERFACE memlet "${MEMLET_PAPI_LIBRARY}")
endif()

message(STATUS "memlet: OpenBLAS ${MEMLET_HAS_OPENBLAS}, OpenMP ${MEMLET_HAS_OPENMP}, PAPI ${MEMLET_HAS_PAPI}")
