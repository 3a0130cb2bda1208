#include "contractions/table.hpp"

#include "figures.hpp"
#include "python_side.hpp"

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>

namespace bench::contractions {
namespace {

struct peer {
    const char* name;
    const char* library; // in Python, or null
    double goal;
};
constexpr peer peers[] = {{"torch.einsum", "torch", 3}, {"Eigen Tensor", nullptr, 2}, {"TBLIS", "tblis", 1}};
constexpr int peer_count = std::size(peers);

double seconds_for(void (*work)(const arrays&), const arrays& data) {
    const auto start = std::chrono::steady_clock::now();
    work(data);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct operands {
    arrays all;
    ml::tensor<float, 1> elements[3];
    double flops = 2;

    explicit operands(const contraction& row) {
        const std::size_t comma = row.subscripts.find(',');
        const std::size_t arrow = row.subscripts.find('-');
        all[0].letters = row.subscripts.substr(0, comma);
        all[1].letters = row.subscripts.substr(comma + 1, arrow - comma - 1);
        all[2].letters = row.subscripts.substr(arrow + 2);
        const auto extent_of = [&](char letter) { return std::stoll(row.sizes.substr(row.sizes.find(letter) + 2)); };
        for (const char letter : row.sizes) flops *= letter >= 'a' ? static_cast<double>(extent_of(letter)) : 1;
        for (int n = 0; n < 3; ++n) {
            std::int64_t size = 1;
            for (const char letter : all[n].letters) size *= all[n].extents.emplace_back(extent_of(letter));
            elements[n] = ml::tensor<float, 1>(size);
            all[n].data = elements[n].data();
            if (n < 2) fill_randomly(elements[n]);
        }
    }
};

/// Returns each peer's time over memlet's, or 0 for one that is left out.
std::array<double, peer_count> run_row(const contraction& row) {
    const operands data(row);
    const int turns = seconds_for(row.on_memlet, data.all) > 3 ? 1 : 5;
    const ml::tensor<float, 1> result = data.elements[2];
    const double typical = std::sqrt(data.flops / static_cast<double>(result.size()));
    std::vector<std::int64_t> extents;
    for (const array& one : data.all) extents.insert(extents.end(), one.extents.begin(), one.extents.end());

    std::function<double()> sides[peer_count + 1];
    sides[peer_count] = [&] { return seconds_for(row.on_memlet, data.all); };
    for (int n = 0; n < peer_count; ++n) {
        if (peers[n].library == nullptr) {
            row.on_eigen(data.all);
            require_close(result, data.elements[2], 1e-3, typical);
            sides[n] = [&] { return seconds_for(row.on_eigen, data.all); };
        } else if (python_peer::is_wanted(peers[n].library)) {
            const auto python = std::make_shared<python_peer>(peers[n].library);
            const std::vector<std::uint8_t> text(row.subscripts.begin(), row.subscripts.end());
            require_close(result,
                          first_result(*python, "contraction", text, extents, data.elements[0], data.elements[1]), 1e-3,
                          typical);
            sides[n] = [python] { return python->time_turn(0); };
        }
    }
    std::vector<double> times[peer_count + 1];
    for (int turn = 0; turn < turns; ++turn) {
        for (int n = 0; n <= peer_count; ++n) {
            let_other_threads_stop_spinning();
            times[n].push_back(sides[n] ? sides[n]() : 0);
        }
    }
    const double ours = median(times[peer_count]);
    std::printf("| %-17s | %9s | %5.0f | %4.1f |", row.subscripts.c_str(), duration_text(ours).c_str(),
                data.flops / ours / 1e9, static_cast<double>(row.workspace_bytes(data.all)) / 1e6);
    std::array<double, peer_count> ratios{};
    for (int n = 0; n < peer_count; ++n) std::printf(" %5.2f |", ratios[n] = median(times[n]) / ours);
    std::printf("\n");
    std::fflush(stdout);
    return ratios;
}

} // namespace

void print_table(const std::string& wanted) {
    std::vector<contraction> rows = all();
    std::erase_if(rows, [&](const contraction& row) {
        return ("contraction: " + row.subscripts).find(wanted) == std::string::npos;
    });
    if (rows.empty()) return;
    omp_set_num_threads(2);
    openblas_set_num_threads(2);
    std::printf("| Contraction | memlet | GFLOP/s | Workspace, MB |");
    for (const peer& other : peers) std::printf(" %s |", other.name);
    std::printf("\n| --- | --: | --: | --: | --: | --: | --: |\n");
    double logarithms[peer_count] = {};
    for (const contraction& row : rows) {
        const auto ratios = run_row(row);
        for (int n = 0; n < peer_count; ++n) logarithms[n] += std::log(ratios[n]);
    }
    for (int n = 0; n < peer_count; ++n) {
        const double mean = std::exp(logarithms[n] / static_cast<double>(rows.size()));
        if (mean > 0)
            std::printf("\nGeometric mean against %s: %.2f; goal %.2f, %s", peers[n].name, mean, peers[n].goal,
                        mean >= peers[n].goal ? "met" : "missed");
    }
    std::printf("\n\n");
}

} // namespace bench::contractions
