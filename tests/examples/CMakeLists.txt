if(NOT MEMLET_BUILD_EXAMPLES)
    return()
endif()
add_dependencies(memlet_tests classifier)

foreach(data IN ITEMS generated digits)
    add_test(NAME classifier_${data}
             COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:classifier>" -DDATA=${data}
                     -P "${CMAKE_CURRENT_SOURCE_DIR}/classifier.cmake"
             WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    set_tests_properties(classifier_${data} PROPERTIES SKIP_REGULAR_EXPRESSION "the outside cases are absent"
                         RUN_SERIAL ON) # OpenMP threads that spin for a busy core take a hundred times as long
endforeach()
