#define MEMLET_TEST_EXTERN
#include "shared_instances.hpp"
