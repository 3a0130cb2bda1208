// What the target memlet::compiled adds to a program. It needs the flags of the files that call kernels.

#define MEMLET_BUILDS_LIBRARY
#include <memlet/compiled/instances.hpp>
