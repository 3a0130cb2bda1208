# Seeded random programs, each compiled as a kernel and as plain loops.

set(MEMLET_RANDOM_PROGRAMS 24 CACHE STRING "How many random programs the tests compile")

add_executable(write_programs write_programs.cpp)
target_compile_features(write_programs PRIVATE cxx_std_20)
target_include_directories(write_programs PRIVATE ..)

set(programs_per_file 8)
set(sources "")
foreach(first RANGE 1 ${MEMLET_RANDOM_PROGRAMS} ${programs_per_file})
    math(EXPR last "${first} + ${programs_per_file} - 1")
    if(last GREATER MEMLET_RANDOM_PROGRAMS)
        set(last ${MEMLET_RANDOM_PROGRAMS})
    endif()
    set(source "${CMAKE_CURRENT_BINARY_DIR}/programs_${first}_to_${last}.cpp")
    add_custom_command(OUTPUT "${source}" COMMAND write_programs ${first} ${last} "${source}" DEPENDS write_programs
        VERBATIM)
    list(APPEND sources "${source}")
endforeach()

memlet_add_test(programs ${sources})
