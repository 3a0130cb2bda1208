#include "measure.hpp"

#include "../figures.hpp"

#include <memlet/npy.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <optional>
#include <utility>

namespace bench::npbench {
namespace {

constexpr double seconds_per_turn = 0.05;

/// A side takes the most turns unless its calls add up to `seconds` first.
struct turn_limits {
    std::size_t least, most;
    double seconds;
};
constexpr turn_limits for_a_goal{5, 11, 1.5};
constexpr turn_limits to_inform{3, 5, 0.5};

/// The arguments, which both C++ sides share.
class operands {
public:
    explicit operands(const problem& work)
        : written_(work.written), tuple_(work.make_arguments()), arguments_(work.list_arguments(tuple_)),
          initial_(arguments_.size()) {
        for (const auto& positions : {written_.updated, written_.overwritten})
            for (const std::size_t at : positions)
                initial_[at].assign(arguments_[at].bytes.begin(), arguments_[at].bytes.end());
    }

    void save(const exchange_folder& folder) {
        restore(written_.updated);
        restore(written_.overwritten);
        for (std::size_t at = 0; at < arguments_.size(); ++at) arguments_[at].save(folder.argument(at));
    }

    results results_of(const implementation& kernel) {
        restore(written_.updated);
        restore(written_.overwritten);
        results all;
        kernel(tuple_, &all);
        for (const auto& positions : {written_.updated, written_.overwritten})
            for (const std::size_t at : positions) arguments_[at].append_to(all);
        return all;
    }

    /// The median time of a turn's calls, as in python/peer.py.
    double time_turn(const implementation& kernel) {
        using clock = std::chrono::steady_clock;
        const auto end = clock::now() + std::chrono::duration<double>(seconds_per_turn);
        std::vector<double> calls;
        do {
            restore(written_.updated);
            const auto start = clock::now();
            kernel(tuple_, nullptr);
            calls.push_back(std::chrono::duration<double>(clock::now() - start).count());
        } while (clock::now() < end);
        return median(calls);
    }

private:
    void restore(const std::vector<std::size_t>& positions) {
        for (const std::size_t at : positions) std::ranges::copy(initial_[at], arguments_[at].bytes.begin());
    }

    written_arguments written_;
    std::any tuple_;
    std::vector<argument> arguments_;
    std::vector<std::vector<std::byte>> initial_;
};

/// The largest error over the largest element expected; infinite for another size, or for any value that is not finite.
double error_in(const memlet::tensor<double, 1>& found, const memlet::tensor<double, 1>& expected) {
    if (found.size() != expected.size()) return INFINITY;
    double error = 0;
    double scale = 0;
    for (std::int64_t at = 0; at < expected.size(); ++at) {
        const double difference = std::abs(found(at) - expected(at));
        if (!std::isfinite(difference)) return INFINITY;
        error = std::max(error, difference);
        scale = std::max(scale, std::abs(expected(at)));
    }
    return error == 0 ? 0 : error / scale;
}

results take_results(const exchange_folder& folder) {
    results all;
    while (std::filesystem::exists(folder.result(all.size()))) {
        const std::filesystem::path file = folder.result(all.size());
        all.push_back(memlet::load_npy<double, 1>(file));
        std::filesystem::remove(file);
    }
    return all;
}

struct side {
    std::string title;
    turn_limits limits;
    std::function<double()> time_turn;
    std::string fault = {};
    std::vector<double> turns = {};

    bool wants_a_turn() const {
        if (!fault.empty() || turns.size() >= limits.most) return false;
        return turns.size() < limits.least || static_cast<double>(turns.size()) * median(turns) < limits.seconds;
    }

    void check(const problem& work, const results& found, const results& expected) {
        double error = found.size() == expected.size() ? 0 : INFINITY;
        for (std::size_t at = 0; at < expected.size() && std::isfinite(error); ++at)
            error = std::max(error, error_in(found[at], expected[at]));
        if (error <= work.tolerance) return;
        fault = "wrong";
        std::fprintf(stderr, "%s: the values of %s are off by %.2g\n", work.name.c_str(), title.c_str(), error);
    }

    /// One side's failure must not cost the rest of the table.
    void attempt(const problem& work, const std::function<void()>& step) {
        try {
            step();
        } catch (const std::exception& failure) {
            fault = "failed";
            std::fprintf(stderr, "%s: %s\n", work.name.c_str(), failure.what());
        }
    }
};

std::vector<side> checked_sides(const problem& work, operands& data, const implementation& ours,
                                const std::vector<peer>& peers) {
    const results expected = data.results_of(work.loops);
    std::vector<side> sides{{"memlet", for_a_goal, [&] { return data.time_turn(ours); }}};
    sides[0].attempt(work, [&] { sides[0].check(work, data.results_of(ours), expected); });

    std::optional<exchange_folder> folder;
    for (const peer& other : peers) {
        const turn_limits limits = other.mean_goal > 0 ? for_a_goal : to_inform;
        if (!other.python) {
            sides.push_back({other.title, limits, [&] { return data.time_turn(work.loops); }});
            continue;
        }
        if (!folder) data.save(folder.emplace());
        sides.push_back({other.title, limits, [&other] { return other.python->time_turn(seconds_per_turn); }});
        side& added = sides.back();
        added.attempt(work, [&] {
            if (other.python->load(work.name, *folder, work.written))
                added.check(work, take_results(*folder), expected);
            else
                added.fault = "-";
        });
    }
    return sides;
}

} // namespace

std::vector<timing> measure(const problem& work, const implementation& ours, const std::vector<peer>& peers) {
    operands data(work);
    std::vector<side> sides = checked_sides(work, data, ours, peers);
    while (std::ranges::any_of(sides, &side::wants_a_turn)) {
        for (side& next : sides) {
            if (!next.wants_a_turn()) continue;
            let_other_threads_stop_spinning();
            next.attempt(work, [&] { next.turns.push_back(next.time_turn()); });
        }
    }
    std::vector<timing> timings;
    timings.reserve(sides.size());
    for (const side& timed : sides) timings.push_back({timed.fault.empty() ? median(timed.turns) : 0, timed.fault});
    return timings;
}

} // namespace bench::npbench
