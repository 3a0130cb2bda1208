#pragma once

// The convolutions of some networks, layer by layer, beside oneDNN, PyTorch and im2row with OpenBLAS.

#include <string>

namespace bench::convolutions {

/// Of the rows whose work contains `wanted`. With MEMLET_BENCH_LAYERS set, each layer has a row too.
void print_table(const std::string& wanted);

} // namespace bench::convolutions
