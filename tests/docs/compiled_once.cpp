// What build_time_test.cpp calls.

#include <build_time_2.inc>
