#pragma once

// Contractions of two row-major tensors of floats, beside PyTorch, Eigen Tensor and TBLIS.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace bench::contractions {

/// A, B or C.
struct array {
    std::string letters;
    std::vector<std::int64_t> extents;
    float* data = nullptr;
};
using arrays = std::array<array, 3>;

struct contraction {
    std::string subscripts, sizes; // as in "ab,bc->ac" and "a=2,b=3,c=4"
    void (*on_memlet)(const arrays&);
    void (*on_eigen)(const arrays&);
    std::int64_t (*workspace_bytes)(const arrays&);
};

/// Those of contractions.tsv, if that was among the outside cases when the benchmark was configured.
std::vector<contraction> all();

/// Of the rows whose work contains `wanted`.
void print_table(const std::string& wanted);

} // namespace bench::contractions
