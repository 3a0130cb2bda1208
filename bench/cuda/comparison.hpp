#pragma once

// One row of the table: a piece of work, memlet's way and a peer's.

#include "timing.hpp"

#include <functional>
#include <string>
#include <vector>

namespace bench::gpu {

struct sides {
    side ours, peer;
};

struct comparison {
    std::string work, peer;
    double goal; // the least ratio of the peer's time to ours; 0 for a row that only informs
    /// Makes the data, runs both sides once and compares their values. An empty `peer` side skips the row.
    std::function<sides()> prepare;
};

void add_element_wise(std::vector<comparison>& rows);
void add_stencils(std::vector<comparison>& rows);
void add_reductions(std::vector<comparison>& rows);
void add_irregular(std::vector<comparison>& rows);
void add_row_kernels(std::vector<comparison>& rows);
void add_products(std::vector<comparison>& rows);
void add_attention(std::vector<comparison>& rows);
void add_jacobi(std::vector<comparison>& rows);
void add_convolutions(std::vector<comparison>& rows);
void add_first_try_learning(std::vector<comparison>& rows);
void add_first_try_simulation(std::vector<comparison>& rows);
void add_first_try_images(std::vector<comparison>& rows);
void add_first_try_data(std::vector<comparison>& rows);

} // namespace bench::gpu
