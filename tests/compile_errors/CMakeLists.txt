# Each file here holds mistakes that must stop the build with one sentence each. See mistakes.hpp.

# check.cmake hands this file to the compiler.
set(includes "$<TARGET_PROPERTY:memlet_test_main,INCLUDE_DIRECTORIES>")
# Naming the system's own folder would hide a cross compiler's headers.
set(includes "$<FILTER:${includes},EXCLUDE,^/usr/include$>")
file(GENERATE OUTPUT flags.txt CONTENT "-std=c++20\n\"-I$<JOIN:${includes},\"\n\"-I>\"\n")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_test(NAME compile_errors_${name}
        COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DCOMPILER_ID=${CMAKE_CXX_COMPILER_ID}"
            "-DFLAGS=${CMAKE_CURRENT_BINARY_DIR}/flags.txt" "-DSOURCE=${source}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
endforeach()
