# The targets memlet::memlet, memlet::compiled, memlet::papi, memlet::cuda and memlet::cudnn, with what they need on
# this machine.
#
# The installed package runs this file too, so it holds nothing of the machine that made it. All is in functions, which
# keeps the consumer's variables as they are.

# memlet_add_targets(<include folder> <variable for the problem, if any>)
# Sets MEMLET_HAS_OPENBLAS, MEMLET_HAS_OPENMP, MEMLET_HAS_PAPI and MEMLET_NVCC.
function(memlet_add_targets headers problem_variable)
    set(${problem_variable} "" PARENT_SCOPE)
    if(NOT "${MEMLET_VECTOR_BYTES}" MATCHES "^(0|16|32|64)?$")
        set(remedy "it must be 0, 16, 32, 64 or empty")
        set(${problem_variable} "MEMLET_VECTOR_BYTES is '${MEMLET_VECTOR_BYTES}'; ${remedy}" PARENT_SCOPE)
        return()
    endif()

    _memlet_find_eigen(has_eigen)
    if(NOT has_eigen)
        set(remedy "If it is installed, set Eigen3_DIR or MEMLET_EIGEN_INCLUDE_DIR.")
        set(${problem_variable} "memlet needs Eigen 3.4 or later (libeigen3-dev). ${remedy}" PARENT_SCOPE)
        return()
    endif()

    find_path(MEMLET_HANA_INCLUDE_DIR boost/hana.hpp HINTS ${Boost_INCLUDE_DIRS} ${BOOST_ROOT} PATH_SUFFIXES include)
    if(NOT MEMLET_HANA_INCLUDE_DIR)
        set(remedy "If it is installed, set MEMLET_HANA_INCLUDE_DIR.")
        set(${problem_variable} "memlet needs Boost.Hana (libboost-dev). ${remedy}" PARENT_SCOPE)
        return()
    endif()

    _memlet_add_library(memlet library)
    target_include_directories(${library} INTERFACE "${headers}")
    target_include_directories(${library} SYSTEM INTERFACE "${MEMLET_HANA_INCLUDE_DIR}")
    target_link_libraries(${library} INTERFACE Eigen3::Eigen)
    target_compile_features(${library} INTERFACE cxx_std_20)
    if(NOT "${MEMLET_VECTOR_BYTES}" STREQUAL "")
        target_compile_definitions(${library} INTERFACE MEMLET_VECTOR_BYTES=${MEMLET_VECTOR_BYTES})
    endif()

    foreach(part IN ITEMS OPENBLAS OPENMP PAPI)
        set(MEMLET_HAS_${part} OFF)
    endforeach()
    if(MEMLET_USE_OPENBLAS)
        _memlet_use_openblas(${library})
    endif()
    if(MEMLET_USE_OPENMP)
        _memlet_use_openmp(${library})
    endif()
    _memlet_add_compiled("${headers}")
    _memlet_add_papi()
    if(MEMLET_USE_CUDA)
        _memlet_add_cuda()
    endif()

    foreach(result IN ITEMS MEMLET_HAS_OPENBLAS MEMLET_HAS_OPENMP MEMLET_HAS_PAPI MEMLET_NVCC)
        set(${result} "${${result}}" PARENT_SCOPE)
    endforeach()
    if(NOT memlet_FIND_QUIETLY)
        message(STATUS "memlet: OpenBLAS ${MEMLET_HAS_OPENBLAS}, OpenMP ${MEMLET_HAS_OPENMP}, PAPI ${MEMLET_HAS_PAPI}")
    endif()
endfunction()

# Adds memlet::<name>, and sets <target> to the name by which it can be changed. A found package's targets are imported,
# so that the consumer can export its own that link them.
function(_memlet_add_library name target)
    if(CMAKE_FIND_PACKAGE_NAME STREQUAL "memlet")
        set(real memlet::${name})
        add_library(${real} INTERFACE IMPORTED)
    else()
        string(REPLACE memlet_memlet memlet real memlet_${name})
        add_library(${real} INTERFACE)
        add_library(memlet::${name} ALIAS ${real})
    endif()
    set(${target} ${real} PARENT_SCOPE)
endfunction()

function(_memlet_find_eigen found)
    set(${found} ON PARENT_SCOPE)
    if(NOT TARGET Eigen3::Eigen AND MEMLET_EIGEN_INCLUDE_DIR)
        add_library(Eigen3::Eigen INTERFACE IMPORTED)
        target_include_directories(Eigen3::Eigen INTERFACE "${MEMLET_EIGEN_INCLUDE_DIR}")
    elseif(NOT TARGET Eigen3::Eigen)
        # No version is named: Eigen 5 would refuse a request for 3.4.
        find_package(Eigen3 QUIET NO_MODULE)
        if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
            set(${found} OFF PARENT_SCOPE)
        endif()
    endif()
endfunction()

function(_memlet_use_openblas library)
    # A bare cblas.h may be Netlib's; OpenBLAS's own lies beside openblas_config.h. Debian installs up to three builds
    # side by side, and the OpenMP one shares its threads with ours.
    set(flavours openblas-openmp openblas-pthread openblas-serial openblas)
    find_path(MEMLET_OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES ${flavours})
    find_library(MEMLET_OPENBLAS_LIBRARY openblas PATH_SUFFIXES ${flavours})
    if(MEMLET_OPENBLAS_LIBRARY AND EXISTS "${MEMLET_OPENBLAS_INCLUDE_DIR}/cblas.h")
        set(MEMLET_HAS_OPENBLAS ON PARENT_SCOPE)
        target_include_directories(${library} SYSTEM INTERFACE "${MEMLET_OPENBLAS_INCLUDE_DIR}")
        target_link_libraries(${library} INTERFACE "${MEMLET_OPENBLAS_LIBRARY}")
        target_compile_definitions(${library} INTERFACE MEMLET_HAS_OPENBLAS=1)
    endif()
endfunction()

function(_memlet_use_openmp library)
    find_package(OpenMP QUIET COMPONENTS CXX)
    if(OpenMP_CXX_FOUND)
        set(MEMLET_HAS_OPENMP ON PARENT_SCOPE)
        target_link_libraries(${library} INTERFACE OpenMP::OpenMP_CXX)
        # Host code in a .cu file has threads too.
        target_compile_options(${library} INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-fopenmp>")
    endif()
endfunction()

# Its source joins each target that links it, because it must be compiled with that target's own flags.
function(_memlet_add_compiled headers)
    _memlet_add_library(compiled library)
    target_sources(${library} INTERFACE "${headers}/memlet/compiled/library.cpp")
    target_compile_definitions(${library} INTERFACE MEMLET_COMPILED)
    target_link_libraries(${library} INTERFACE memlet::memlet)
endfunction()

# Only a program that links memlet::papi depends on PAPI.
function(_memlet_add_papi)
    find_path(MEMLET_PAPI_INCLUDE_DIR papi.h)
    find_library(MEMLET_PAPI_LIBRARY papi)
    if(MEMLET_PAPI_INCLUDE_DIR AND MEMLET_PAPI_LIBRARY)
        set(MEMLET_HAS_PAPI ON PARENT_SCOPE)
        _memlet_add_library(papi library)
        target_include_directories(${library} SYSTEM INTERFACE "${MEMLET_PAPI_INCLUDE_DIR}")
        target_link_libraries(${library} INTERFACE memlet::memlet "${MEMLET_PAPI_LIBRARY}")
    endif()
endfunction()

# It enables no language and runs no program, so it costs nothing to a project that has no use for it. That rules out
# FindCUDAToolkit, which would also settle the choice of toolkit for the whole project.
function(_memlet_add_cuda)
    if(IS_ABSOLUTE "${CMAKE_CUDA_COMPILER}")
        set(MEMLET_NVCC "${CMAKE_CUDA_COMPILER}")
    elseif(IS_ABSOLUTE "$ENV{CUDACXX}" AND EXISTS "$ENV{CUDACXX}")
        set(MEMLET_NVCC "$ENV{CUDACXX}")
    else()
        find_program(MEMLET_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
    endif()
    if(NOT MEMLET_NVCC)
        return()
    endif()
    set(MEMLET_NVCC "${MEMLET_NVCC}" PARENT_SCOPE)

    file(REAL_PATH "${MEMLET_NVCC}" nvcc)
    cmake_path(GET nvcc PARENT_PATH nvcc_folder)
    # The last is where the HPC SDK keeps them. The stubs link but do not run.
    set(folders "${nvcc_folder}/../lib64" "${nvcc_folder}/../lib" ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES}
        "${nvcc_folder}/../../../math_libs/lib64")
    list(FILTER folders EXCLUDE REGEX "/stubs$")
    find_library(MEMLET_CUBLAS_LIBRARY cublas HINTS ${folders})
    find_library(MEMLET_CUBLASLT_LIBRARY cublasLt HINTS ${folders})
    if(NOT (MEMLET_CUBLAS_LIBRARY AND MEMLET_CUBLASLT_LIBRARY))
        return()
    endif()

    _memlet_add_library(cuda library)
    # CMake links cudart to whatever has a .cu file, in the form that CUDA_RUNTIME_LIBRARY names.
    target_link_libraries(${library} INTERFACE memlet::memlet "${MEMLET_CUBLAS_LIBRARY}" "${MEMLET_CUBLASLT_LIBRARY}")
    if(CMAKE_VERSION VERSION_LESS 3.25.2)
        # Only then did CMake learn this flag.
        target_compile_options(${library} INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
    else()
        target_compile_features(${library} INTERFACE cuda_std_20)
    endif()

    # This header came with cuDNN 9.
    find_path(MEMLET_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS "${nvcc_folder}/../include")
    find_library(MEMLET_CUDNN_LIBRARY cudnn HINTS ${folders})
    if(MEMLET_CUDNN_INCLUDE_DIR AND MEMLET_CUDNN_LIBRARY)
        _memlet_add_library(cudnn library)
        target_include_directories(${library} SYSTEM INTERFACE "${MEMLET_CUDNN_INCLUDE_DIR}")
        target_link_libraries(${library} INTERFACE memlet::cuda "${MEMLET_CUDNN_LIBRARY}")
        target_compile_definitions(${library} INTERFACE MEMLET_HAS_CUDNN=1)
    endif()
endfunction()
