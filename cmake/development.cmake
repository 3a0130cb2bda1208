# How this project builds its own tests, examples and benchmarks. None of it reaches a project that uses memlet.

option(MEMLET_NATIVE "Compile for this machine's instruction set" ON)
set(MEMLET_SANITIZERS "" CACHE STRING "A list for -fsanitize=, such as address,undefined")

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(MEMLET_CCACHE ccache)
if(MEMLET_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # Without these allowances ccache skips every file that uses a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env CCACHE_SLOPPINESS=pch_defines,time_macros
        "${MEMLET_CCACHE}")
endif()

# Adds options for C++ sources only: nvcc spells them differently.
function(memlet_cxx_options target scope)
    foreach(option IN LISTS ARGN)
        target_compile_options(${target} ${scope} "$<$<COMPILE_LANGUAGE:CXX>:${option}>")
    endforeach()
endfunction()

# The library, with the flags that all of this project's programs share.
add_library(memlet_development INTERFACE)
target_link_libraries(memlet_development INTERFACE memlet::memlet)
memlet_cxx_options(memlet_development INTERFACE -Wall -Wextra)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports the deliberately undefined registers inside its own AVX-512 headers.
    memlet_cxx_options(memlet_development INTERFACE -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Nearly all that instantiation allocates stays alive, so collecting garbage early only takes time.
    memlet_cxx_options(memlet_development INTERFACE --param=ggc-min-heapsize=1000000)
endif()

if(MEMLET_NATIVE)
    include(CheckCXXCompilerFlag)
    check_cxx_compiler_flag(-march=native MEMLET_HAS_MARCH_NATIVE)
    if(MEMLET_HAS_MARCH_NATIVE)
        memlet_cxx_options(memlet_development INTERFACE -march=native)
    endif()
endif()

if(MEMLET_SANITIZERS)
    memlet_cxx_options(memlet_development INTERFACE
        -fsanitize=${MEMLET_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
    target_link_options(memlet_development INTERFACE -fsanitize=${MEMLET_SANITIZERS})
endif()

if(MEMLET_SANITIZERS STREQUAL "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Tests replace operator new, which the static runtime does not allow.
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-resource-dir
        OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
    target_link_options(memlet_development INTERFACE
        -shared-libsan -frtlib-add-rpath "LINKER:-rpath,${resources}/lib/linux")
    # Archer tells it of OpenMP's barriers. With the shared runtime, OpenMP would not find it by itself.
    find_library(MEMLET_ARCHER_LIBRARY archer HINTS "${resources}/../.." REQUIRED)
    target_link_libraries(memlet_development INTERFACE -Wl,--no-as-needed "${MEMLET_ARCHER_LIBRARY}")
endif()

# memlet_add_program(<name> <source>...): an example or a benchmark, optimised unless a build type says otherwise.
function(memlet_add_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE memlet_development)
    if(NOT CMAKE_BUILD_TYPE)
        memlet_cxx_options(${name} PRIVATE -O3 -DNDEBUG)
    endif()
endfunction()
