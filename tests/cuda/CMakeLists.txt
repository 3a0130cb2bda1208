include(programs.cmake)

add_test(NAME cuda_script COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/script_test")
set_tests_properties(cuda_script PROPERTIES TIMEOUT 120)

if(NOT MEMLET_HAS_CUDA)
    foreach(name IN ITEMS cuda_stand_ins cuda_interpreter cuda_emulated cuda_device cuda_device_code)
        memlet_add_skipped_test(${name} "the CUDA toolkit was not found")
    endforeach()
    return()
endif()

add_library(cuda_emulated_main OBJECT ../main.cpp)
memlet_use_cuda_test_options(cuda_emulated_main)
add_subdirectory(emulation)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
# By itself, each file would spend most of its time on the headers.
memlet_add_kernel_tests(cuda 80 ONE_FILE ${sources})
# Attention has products of its own on Hopper.
memlet_add_kernel_tests(cuda_hopper 90a "${CMAKE_CURRENT_SOURCE_DIR}/attention_test.cpp")
target_compile_definitions(cuda_hopper_device_test PRIVATE MEMLET_NEEDS_HOPPER)

memlet_add_cuda_objects(cuda_counts_objects 80 counts.cu)
add_executable(cuda_counts EXCLUDE_FROM_ALL $<TARGET_OBJECTS:cuda_counts_objects>)
target_link_libraries(cuda_counts PRIVATE memlet::memlet)
memlet_use_stand_ins(cuda_counts)

# Never built: clang-tidy needs a command for each file.
add_library(cuda_lint OBJECT EXCLUDE_FROM_ALL ${sources})
memlet_use_cuda_test_options(cuda_lint)
target_include_directories(cuda_lint BEFORE PRIVATE without_nvcc)

option(MEMLET_LONG_CUDA_TESTS "Also run the tests of the gallery and of the language on the CUDA back end" OFF)
if(MEMLET_LONG_CUDA_TESTS)
    file(GLOB gallery CONFIGURE_DEPENDS ../gallery/*_test.cpp)
    file(GLOB language CONFIGURE_DEPENDS ../lang/*_test.cpp)
    # These are about the host, or make no kernel.
    list(FILTER language EXCLUDE REGEX
        "/(allocation|callables|cost|extensions|prepare|schedules|statements|structs|user_functions)_test")
    foreach(list IN ITEMS gallery language)
        memlet_add_kernel_tests(cuda_${list} 80 ${${list}})
        target_compile_options(cuda_${list}_objects PRIVATE
            "--pre-include=${CMAKE_CURRENT_SOURCE_DIR}/every_kernel_on_device.hpp")
        set_tests_properties(cuda_${list}_emulated cuda_${list}_device PROPERTIES TIMEOUT 7200)
    endforeach()
endif()
