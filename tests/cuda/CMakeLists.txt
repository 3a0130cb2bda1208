if(NOT MEMLET_HAS_CUDA)
    add_test(NAME cuda COMMAND "${CMAKE_COMMAND}" -E echo "nvcc was not found")
    set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION "not found")
    return()
endif()

memlet_add_test(cuda map_test.cu)
# Uncompressed, so that the names in the device code can be read.
target_compile_options(cuda_test PRIVATE -Xfatbin=-compress=false)

add_test(NAME cuda_device_code
         COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:cuda_test>" "-DNM=${CMAKE_NM}"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/device_code.cmake")
