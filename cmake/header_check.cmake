# Two targets outside the default build:
#   header_check  compiles each header alone, with warnings as errors;
#   all_headers   is one file that includes every header, so that clang-tidy reads each once.
# nvcc is slow, so both read the CUDA headers with the tests' thread context, and only <memlet/cuda.hpp> goes to nvcc.

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
     "${PROJECT_SOURCE_DIR}/include/*.hpp")
list(REMOVE_ITEM headers memlet/cuda/device/thread.hpp memlet/cuda/sort/block.hpp)
if(NOT MEMLET_HAS_CUDA)
    list(FILTER headers EXCLUDE REGEX "^memlet/cuda[/.]")
endif()

if(NOT TARGET memlet::cudnn)
    list(FILTER headers EXCLUDE REGEX "/cudnn")
endif()
if(NOT TARGET memlet::fftw)
    list(REMOVE_ITEM headers memlet/host/fft/fftw.hpp)
endif()
if(NOT MEMLET_HAS_PAPI)
    list(REMOVE_ITEM headers memlet/papi.hpp)
endif()

set(sources "")
set(includes "")
foreach(header IN LISTS headers)
    set(source "${PROJECT_BINARY_DIR}/header_check/${header}.cpp")
    file(CONFIGURE OUTPUT "${source}" CONTENT "#include <${header}>\n")
    list(APPEND sources "${source}")
    string(APPEND includes "#include <${header}>\n")
    if(header MATCHES "^memlet/(support|symbolic)")
        set_source_files_properties("${source}" PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
endforeach()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/all_headers.cpp" CONTENT "${includes}")

# Clang's -Wconversion, unlike GCC's, would also refuse an int as a subscript.
set(warnings -Wall -Wextra -Wconversion -Wno-sign-conversion -Werror)

add_library(header_check OBJECT EXCLUDE_FROM_ALL ${sources})
add_library(all_headers OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/all_headers.cpp")
foreach(target IN ITEMS header_check all_headers)
    target_link_libraries(${target} PRIVATE memlet_development)
    target_compile_options(${target} PRIVATE ${warnings})
    if(MEMLET_HAS_PAPI)
        target_link_libraries(${target} PRIVATE memlet::papi)
    endif()
    if(TARGET memlet::fftw)
        target_link_libraries(${target} PRIVATE memlet::fftw)
    endif()
    if(MEMLET_HAS_CUDA)
        target_include_directories(${target} BEFORE PRIVATE "${PROJECT_SOURCE_DIR}/tests/cuda/without_nvcc")
        target_include_directories(${target} SYSTEM PRIVATE ${MEMLET_CUDA_INCLUDE_DIRS})
    endif()
    if(TARGET memlet::cudnn)
        target_include_directories(${target} SYSTEM PRIVATE "${MEMLET_CUDNN_INCLUDE_DIR}")
    endif()
endforeach()
# Nearly every header of the other folders includes it anyway.
target_precompile_headers(header_check PRIVATE <Eigen/Core>)

if(MEMLET_HAS_CUDA)
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/header_check/cuda.cu" CONTENT "#include <memlet/cuda.hpp>\n")
    add_library(header_check_nvcc OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/header_check/cuda.cu")
    target_link_libraries(header_check_nvcc PRIVATE memlet::cuda $<TARGET_NAME_IF_EXISTS:memlet::cudnn>)
    list(JOIN warnings "," host_warnings)
    target_compile_options(header_check_nvcc PRIVATE --Werror=all-warnings "-Xcompiler=${host_warnings}")
    add_dependencies(header_check header_check_nvcc)
endif()
