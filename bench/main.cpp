// Runs each comparison, the two sides in turn, and prints a table of ratios of median times; then those of the
// convolutions, the tensor contractions and NPBench.
//
//   bench [TEXT]    only the rows whose work contains TEXT; those of the other tables are "convolution: <network>",
//                   "contraction: <subscripts>" and "npbench: <name>"

#include "comparison.hpp"
#include "contractions/table.hpp"
#include "convolutions/table.hpp"
#include "figures.hpp"
#include "npbench/table.hpp"

#include <cblas.h>
#include <omp.h>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

namespace {

using bench::duration_text;
using bench::median;

constexpr int rounds = 15;
constexpr double seconds_per_turn = 0.08;

/// Keeps the time of one call, and prints nothing.
struct stopwatch : benchmark::BenchmarkReporter {
    double seconds = 0;

    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& runs) override {
        seconds = runs.at(0).real_accumulated_time / static_cast<double>(runs.at(0).iterations);
    }
};

double time_one_turn(const bench::side& work, bool times_itself) {
    bench::let_other_threads_stop_spinning();
    benchmark::ClearRegisteredBenchmarks();
    auto* const turn = benchmark::RegisterBenchmark("turn", work);
    // Such a side takes a whole turn in each iteration, and reports the time of one call.
    if (times_itself)
        turn->Iterations(1)->UseManualTime();
    else
        turn->MinTime(seconds_per_turn)->UseRealTime();
    stopwatch watch;
    benchmark::RunSpecifiedBenchmarks(&watch);
    return watch.seconds;
}

void run_row(const bench::comparison& row) {
    omp_set_num_threads(row.threads);
    openblas_set_num_threads(row.threads);
    std::printf("| %-38s | %7d | %-22s | ", row.work.c_str(), row.threads, row.peer.c_str());
    std::fflush(stdout);
    const bench::sides both = row.prepare();
    if (!both.peer) {
        std::printf("skipped: the peer is left out |\n");
        return;
    }
    std::vector<double> ours;
    std::vector<double> peer;
    for (int round = 0; round < rounds; ++round) {
        ours.push_back(time_one_turn(both.ours, false));
        peer.push_back(time_one_turn(both.peer, both.peer_times_itself));
    }
    const double ratio = median(peer) / median(ours);
    std::printf("%9s | %9s | %6.3f | ", duration_text(median(ours)).c_str(), duration_text(median(peer)).c_str(),
                ratio);
    if (row.goal > 0)
        std::printf("%.2f %-6s%s |\n", row.goal, ratio >= row.goal ? "met" : "missed", both.note.c_str());
    else
        std::printf("%11s |\n", "");
}

void print_table(const std::vector<bench::comparison>& rows) {
    if (rows.empty()) return;
    std::printf("Medians of %d turns; ratio = the peer's time / memlet's\n\n", rounds);
    std::printf("| %-38s | Threads | %-22s |    memlet |      Peer |  Ratio | Goal        |\n", "Work", "Peer");
    std::printf("| --- | --: | --- | --: | --: | --: | --- |\n");
    for (const bench::comparison& row : rows) run_row(row);
    std::printf("\n");
}

} // namespace

int main(int argc, char** argv) {
    const std::string wanted = argc > 1 ? argv[1] : "";
    int program_only = 1;
    benchmark::Initialize(&program_only, argv);

    std::vector<bench::comparison> rows;
    bench::add_gemm(rows);
    bench::add_engine(rows);
    bench::add_batches(rows);
    bench::add_layers(rows);
    bench::add_resnet(rows);
    bench::add_element_wise(rows);
    bench::add_functions(rows);
    bench::add_row_kernels(rows);
    bench::add_sums(rows);
    bench::add_streaming(rows);
    bench::add_stencils(rows);
    bench::add_irregular(rows);
    bench::add_control(rows);

    std::erase_if(rows, [&](const bench::comparison& row) { return row.work.find(wanted) == std::string::npos; });

    std::printf("%d-byte vectors; OpenBLAS core %s\n\n", memlet::detail::host::vector_bytes, openblas_get_corename());
    try {
        print_table(rows);
        bench::convolutions::print_table(wanted);
        bench::contractions::print_table(wanted);
        return bench::npbench::print_table(wanted) ? 0 : 1;
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "\nbench: %s\n", failure.what());
        return 1;
    }
}
