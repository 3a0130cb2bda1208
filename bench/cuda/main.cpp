// Runs each comparison on the current GPU, the two sides in turn, and prints a table of ratios of median times.
//
//   cuda_bench [PATTERN]    only the rows in whose work this regular expression is found
//
// The exit status is 1 if a row failed, and 77 if no row ran. A missed goal is not a failure.

#include "comparison.hpp"
#include "figures.hpp"

#include <cstdio>
#include <exception>
#include <regex>
#include <string>
#include <vector>

namespace {

using namespace bench;
using namespace bench::gpu;

constexpr int rounds = 7;

struct tally {
    int ran = 0, missed = 0, skipped = 0, failed = 0;
};

/// False if there is none.
bool print_device() {
    int ordinal = 0;
    int runtime = 0;
    cudaDeviceProp device{};
    try {
        require(cudaGetDevice(&ordinal));
        require(cudaGetDeviceProperties(&device, ordinal));
        require(cudaRuntimeGetVersion(&runtime));
    } catch (const std::exception& failure) {
        std::printf("There is no CUDA device: %s\n", failure.what());
        return false;
    }
    std::printf("%s, %d multiprocessors, CUDA %d.%d\n", device.name, device.multiProcessorCount, runtime / 1000,
                runtime % 1000 / 10);
    return true;
}

void skip_row(const char* reason, tally& rows) {
    std::printf("skipped: %s |\n", reason);
    ++rows.skipped;
}

void run_row(const comparison& row, tally& rows) {
    const sides both = row.prepare();
    if (!both.peer) return skip_row("the peer is absent", rows);
    std::vector<double> ours;
    std::vector<double> peer;
    for (int round = 0; round < rounds; ++round) {
        ours.push_back(both.ours());
        peer.push_back(both.peer());
    }
    const double ratio = median(peer) / median(ours);
    std::printf("%9s | %9s | %6.3f | ", duration_text(median(ours)).c_str(), duration_text(median(peer)).c_str(),
                ratio);
    if (row.goal > 0)
        std::printf("%.2f %-6s |\n", row.goal, ratio >= row.goal ? "met" : "missed");
    else
        std::printf("%11s |\n", "");
    ++rows.ran;
    if (ratio < row.goal) ++rows.missed;
}

} // namespace

int main(int argc, char** argv) {
    const std::regex wanted(argc > 1 ? argv[1] : "");
    std::vector<comparison> table;
    for (const auto add : {add_element_wise, add_stencils, add_reductions, add_irregular, add_row_kernels, add_products,
                           add_attention, add_jacobi, add_convolutions, add_first_try_learning,
                           add_first_try_simulation, add_first_try_images, add_first_try_data})
        add(table);
    std::erase_if(table, [&](const comparison& row) { return !std::regex_search(row.work, wanted); });

    const bool has_device = print_device();
    std::printf("Medians of %d turns; ratio = the peer's time / memlet's\n\n", rounds);
    std::printf("| %-48s | %-28s |    memlet |      Peer |  Ratio | Goal        |\n", "Work", "Peer");
    std::printf("| --- | --- | --: | --: | --: | --- |\n");
    tally rows;
    for (const comparison& row : table) {
        std::printf("| %-48s | %-28s | ", row.work.c_str(), row.peer.c_str());
        std::fflush(stdout);
        try {
            has_device ? run_row(row, rows) : skip_row("there is no GPU", rows);
        } catch (const std::exception& failure) {
            std::printf("failed: %s |\n", failure.what());
            ++rows.failed;
        }
    }
    std::printf("\nRows: %d ran (%d missed their goal), %d skipped, %d failed\n", rows.ran, rows.missed, rows.skipped,
                rows.failed);
    constexpr int nothing_ran = 77;
    return rows.failed > 0 ? 1 : rows.ran == 0 ? nothing_ran : 0;
}
