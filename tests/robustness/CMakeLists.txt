file(GLOB sources CONFIGURE_DEPENDS *.cpp)
memlet_add_test(robustness ${sources})

foreach(setting IN ITEMS OMP_THREAD_LIMIT=1 OMP_DYNAMIC=true)
    string(REGEX MATCH "^[^=]+" name "${setting}")
    add_test(NAME robustness_${name} COMMAND robustness_test --test-suite=threads)
    set_tests_properties(robustness_${name} PROPERTIES ENVIRONMENT "${setting}" TIMEOUT 600)
endforeach()
