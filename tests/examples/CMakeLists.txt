memlet_add_test(language_model language_model_test.cpp)
target_include_directories(language_model_test PRIVATE "${PROJECT_SOURCE_DIR}/examples")

if(NOT MEMLET_BUILD_EXAMPLES)
    return()
endif()
add_dependencies(memlet_tests classifier)

foreach(data IN ITEMS generated digits)
    add_test(NAME classifier_${data}
             COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:classifier>" -DDATA=${data}
                     "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}" -P "${CMAKE_CURRENT_SOURCE_DIR}/classifier.cmake"
             WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    set_tests_properties(classifier_${data} PROPERTIES SKIP_REGULAR_EXPRESSION "the outside cases are absent"
                         RUN_SERIAL ON) # OpenMP threads that spin for a busy core take a hundred times as long
endforeach()

add_dependencies(memlet_tests seismic)
add_test(NAME example_seismic COMMAND seismic 10 "${CMAKE_CURRENT_BINARY_DIR}/seismic.ppm")
set_tests_properties(example_seismic PROPERTIES RUN_SERIAL ON PASS_REGULAR_EXPRESSION
    "iteration  10 of 10 [^\n]* error of the map  [1-4][0-9]%\nIt took [1-4]?[0-9]?[0-9] MB")

# Each fails unless it finds its known answer.
add_dependencies(memlet_tests spectral_flow gaussian_process)
add_test(NAME example_spectral_flow COMMAND spectral_flow 32 "${CMAKE_CURRENT_BINARY_DIR}/spectral_flow.ppm")
add_test(NAME example_gaussian_process COMMAND gaussian_process)
set_tests_properties(example_gaussian_process PROPERTIES RUN_SERIAL ON)

# What each prints is worked out by hand.
foreach(example IN ITEMS "scalar_function:loss 8.5" "cholesky_node:determinant 14"
        "rewrite_rule:plain 0, rewritten 3e-20, product 23 31 34 46")
    string(REGEX MATCH "^[^:]+" name "${example}")
    string(REGEX MATCH "[^:]+$" line "${example}")
    add_dependencies(memlet_tests ${name})
    add_test(NAME example_${name} COMMAND ${name})
    set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "^${line}\n$")
endforeach()
