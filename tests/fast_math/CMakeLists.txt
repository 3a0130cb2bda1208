# Only subject.cpp is built with the flag, so the expected values and the comparisons can be trusted.
memlet_add_test(fast_math fast_math_test.cpp subject.cpp NO_PCH)
set_source_files_properties(subject.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffast-math")
