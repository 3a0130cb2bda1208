find_package(nlohmann_json 3.7 QUIET)
if(NOT nlohmann_json_FOUND)
    message(STATUS "nlohmann-json was not found, so safetensors files are not tested")
    return()
endif()

# Unoptimised, because the files are tiny.
memlet_add_test(safetensors files_test.cpp OPTIONS -O0)
target_link_libraries(safetensors_test PRIVATE nlohmann_json::nlohmann_json)

# Only run-python builds it.
add_executable(copy_safetensors EXCLUDE_FROM_ALL copy.cpp)
target_link_libraries(copy_safetensors PRIVATE memlet_development nlohmann_json::nlohmann_json)
