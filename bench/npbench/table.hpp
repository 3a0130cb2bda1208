#pragma once

#include <string>

namespace bench::npbench {

/// Times the kernels for which "npbench: <name>" contains `wanted`, and prints their table, if there are any.
/// False if one of memlet's own kernels failed or gave wrong values.
bool print_table(const std::string& wanted);

} // namespace bench::npbench
