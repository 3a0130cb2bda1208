# Each file here holds mistakes that must stop the build with one sentence each. See mistakes.hpp.

# check.cmake hands this file to the compiler.
set(includes "$<TARGET_PROPERTY:memlet_test_main,INCLUDE_DIRECTORIES>")
# Naming the system's own folder would hide a cross compiler's headers.
set(includes "$<FILTER:${includes},EXCLUDE,^/usr/include$>")
file(GENERATE OUTPUT flags.txt CONTENT "-std=c++20\n\"-I$<JOIN:${includes},\"\n\"-I>\"\n")

# GCC and Clang report errors differently, so both are asked if both are there.
set(compiler_ids "${CMAKE_CXX_COMPILER_ID}")
set(compilers "${CMAKE_CXX_COMPILER}")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    find_program(MEMLET_OTHER_COMPILER clang++-19)
    set(other_id Clang)
else()
    find_program(MEMLET_OTHER_COMPILER g++)
    set(other_id GNU)
endif()
if(MEMLET_OTHER_COMPILER AND NOT CMAKE_CROSSCOMPILING)
    list(APPEND compiler_ids ${other_id})
    list(APPEND compilers "${MEMLET_OTHER_COMPILER}")
endif()

# Both compilers look for a precompiled header beside one that is given to -include.
foreach(id compiler IN ZIP_LISTS compiler_ids compilers)
    set(header "${CMAKE_CURRENT_BINARY_DIR}/library_${id}.hpp")
    file(CONFIGURE OUTPUT "${header}" CONTENT "#include <memlet/memlet.hpp>\n")
    if(id MATCHES "Clang")
        set(output -fpch-instantiate-templates -o "${header}.pch")
    else()
        set(output -o "${header}.gch")
    endif()
    add_test(NAME compile_errors_header_${id}
        COMMAND "${compiler}" "@${CMAKE_CURRENT_BINARY_DIR}/flags.txt" -w -x c++-header "${header}" ${output})
    set_tests_properties(compile_errors_header_${id} PROPERTIES FIXTURES_SETUP header_${id})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    foreach(id compiler IN ZIP_LISTS compiler_ids compilers)
        add_test(NAME compile_errors_${name}_${id}
            COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${compiler}" "-DCOMPILER_ID=${id}"
                "-DFLAGS=${CMAKE_CURRENT_BINARY_DIR}/flags.txt" "-DSOURCE=${source}"
                "-DHEADER=${CMAKE_CURRENT_BINARY_DIR}/library_${id}.hpp" -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
        set_tests_properties(compile_errors_${name}_${id} PROPERTIES FIXTURES_REQUIRED header_${id})
    endforeach()
endforeach()
