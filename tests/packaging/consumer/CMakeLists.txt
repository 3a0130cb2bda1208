# A project that uses memlet, and checks that it gets the library and nothing else.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

set(flags_before "${CMAKE_CXX_FLAGS}|${CMAKE_BUILD_TYPE}|${CMAKE_CXX_COMPILER_LAUNCHER}")
include(../get_memlet.cmake)

get_directory_property(folder SUBDIRECTORIES)
if(NOT WAY STREQUAL "find_package")
    get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
    get_directory_property(subdirectories DIRECTORY "${folder}" SUBDIRECTORIES)
    if(NOT targets MATCHES "^memlet;memlet_compiled(;memlet_fftw)?(;memlet_papi)?(;memlet_cuda(;memlet_cudnn)?)?$"
       OR subdirectories)
        message(FATAL_ERROR "memlet brought the targets '${targets}' and the subdirectories '${subdirectories}'")
    endif()
endif()

get_target_property(options memlet::memlet INTERFACE_COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "fopenmp")
if(options OR NOT flags_before STREQUAL "${CMAKE_CXX_FLAGS}|${CMAKE_BUILD_TYPE}|${CMAKE_CXX_COMPILER_LAUNCHER}")
    message(FATAL_ERROR "memlet imposed compiler flags: ${options}")
endif()

get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if("CUDA" IN_LIST languages)
    message(FATAL_ERROR "memlet enabled CUDA")
endif()

# No C++ standard is named here: the library must ask for its own.
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE memlet::memlet)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)
if("compiled" IN_LIST COMPONENTS)
    target_link_libraries(consumer PRIVATE memlet::compiled)
endif()
if("papi" IN_LIST COMPONENTS)
    target_link_libraries(consumer PRIVATE memlet::papi)
    target_compile_definitions(consumer PRIVATE WITH_PAPI)
endif()
