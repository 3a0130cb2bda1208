#include "table.hpp"

#include "../figures.hpp"
#include "measure.hpp"

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

namespace bench::npbench {
namespace {

constexpr int threads = 2; // as in python/peer.py
constexpr double least_ratio_goal = 0.9;
struct kernel_goal {
    const char* kernel;
    const char* peer;
    double ratio;
};
/// The loops of the first three are two calls of gemv.
constexpr kernel_goal kernel_goals[] = {
    {"atax", "loops", 1.8}, {"bicg", "loops", 1.8}, {"mvt", "loops", 1.8}, {"hdiff", "DaCe", 3}};

/// One peer's time over memlet's, by kernel.
using ratios = std::map<std::string, double>;

/// The loops always run, because every other side's values are compared with theirs.
std::vector<peer> chosen_peers() {
    std::vector<peer> peers;
    peers.push_back({"loops", 1.5, nullptr});
    const auto offer = [&](const char* library, const char* title, double mean_goal) {
        if (python_peer::is_wanted(library))
            peers.push_back({title, mean_goal, std::make_unique<python_peer>(library)});
    };
    offer("dace", "DaCe", 2);
    offer("numpy", "NumPy", 0);
    offer("numba", "Numba", 0);
    offer("torch", "PyTorch", 0);
    return peers;
}

double geometric_mean(const ratios& column) {
    double logarithms = 0;
    for (const auto& [kernel, ratio] : column) logarithms += std::log(ratio);
    return std::exp(logarithms / static_cast<double>(column.size()));
}

const ratios::value_type& least(const ratios& column) {
    return *std::ranges::min_element(column, {}, &ratios::value_type::second);
}

std::string ratio_text(double ratio, const std::string& remark) {
    char text[64];
    std::snprintf(text, sizeof(text), "%.2f (%s)", ratio, remark.c_str());
    return text;
}

void print_line(const std::string& first, const std::string& ours, const std::vector<std::string>& cells) {
    std::printf("| %-14s | %9s |", first.c_str(), ours.c_str());
    for (const std::string& cell : cells) std::printf(" %18s |", cell.c_str());
    std::printf("\n");
    std::fflush(stdout);
}

void print_heading(const std::vector<peer>& peers) {
    std::printf("NPBench, preset M, on %d threads: the peer's time / memlet's (and the peer's time)\n\n", threads);
    std::vector<std::string> titles(peers.size());
    std::ranges::transform(peers, titles.begin(), &peer::title);
    print_line("Kernel", "memlet", titles);
    print_line("---", "--:", std::vector<std::string>(peers.size(), "--:"));
}

void print_kernel(const std::string& name, const std::vector<timing>& timings, std::vector<ratios>& columns) {
    const timing& ours = timings.front();
    std::vector<std::string> cells;
    for (std::size_t at = 0; at < columns.size(); ++at) {
        const timing& theirs = timings[at + 1];
        if (!theirs.fault.empty()) {
            cells.push_back(theirs.fault);
        } else if (!ours.fault.empty()) {
            cells.push_back(duration_text(theirs.seconds));
        } else {
            columns[at][name] = theirs.seconds / ours.seconds;
            cells.push_back(ratio_text(columns[at][name], duration_text(theirs.seconds)));
        }
    }
    print_line(name, ours.fault.empty() ? duration_text(ours.seconds) : ours.fault, cells);
}

void print_summary(const std::vector<ratios>& columns) {
    std::vector<std::string> means;
    std::vector<std::string> leasts;
    for (const ratios& column : columns) {
        const std::string count = "of " + std::to_string(column.size());
        means.push_back(column.empty() ? "-" : ratio_text(geometric_mean(column), count));
        leasts.push_back(column.empty() ? "-" : ratio_text(least(column).second, least(column).first));
    }
    print_line("geometric mean", "", means);
    print_line("least", "", leasts);
}

void print_goal(const std::string& what, double ratio, double goal) {
    std::printf("- %s: %.3f; goal %.2f, %s\n", what.c_str(), ratio, goal, ratio >= goal ? "met" : "missed");
}

void print_goals(const peer& other, const ratios& column, std::size_t all_kernels) {
    if (other.mean_goal == 0 || column.empty()) return;
    const std::string against = " against " + other.title;
    const std::string scope = ", " + std::to_string(column.size()) + " of " + std::to_string(all_kernels) + " kernels";
    print_goal("geometric mean" + against + scope, geometric_mean(column), other.mean_goal);
    print_goal("least ratio" + against + scope, least(column).second, least_ratio_goal);
    for (const kernel_goal& goal : kernel_goals)
        if (other.title == goal.peer && column.contains(goal.kernel))
            print_goal(goal.kernel + against, column.at(goal.kernel), goal.ratio);
}

} // namespace

bool print_table(const std::string& wanted) {
    std::vector<problem> problems = preset_m();
    const std::size_t all_kernels = problems.size();
    std::erase_if(problems,
                  [&](const problem& work) { return ("npbench: " + work.name).find(wanted) == std::string::npos; });
    std::erase_if(problems, [](const problem& work) { return !gallery_kernels().contains(work.name); });
    if (problems.empty()) return true;

    omp_set_num_threads(threads);
    openblas_set_num_threads(threads);
    const std::vector<peer> peers = chosen_peers();
    std::vector<ratios> columns(peers.size());
    bool ours_are_right = true;
    print_heading(peers);
    for (const problem& work : problems) {
        const std::vector<timing> timings = measure(work, gallery_kernels().at(work.name), peers);
        ours_are_right = ours_are_right && timings.front().fault.empty();
        print_kernel(work.name, timings, columns);
    }
    print_summary(columns);
    std::printf("\n");
    for (std::size_t at = 0; at < peers.size(); ++at) print_goals(peers[at], columns[at], all_kernels);
    return ours_are_right;
}

} // namespace bench::npbench
