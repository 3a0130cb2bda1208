#include "export/dace/cases.hpp"

#include <doctest/doctest.h>

namespace memlet::testing {

dace_case::dace_case(const std::string& name, const std::string& sdfg) : runs_(name + ".runs") {
    std::ofstream file(name + ".sdfg");
    REQUIRE((file << sdfg << std::flush).good());
}

void dace_case::add_run(const std::vector<exact_array>& before, const std::vector<exact_array>& after,
                        const std::vector<exact_array>& results) {
    const auto add = [&](const char* role, const std::string& name, const exact_array& array) {
        runs_ << role << ' ' << name << ' ' << array.extents.size();
        for (const std::int64_t extent : array.extents) runs_ << ' ' << extent;
        for (const std::string& element : array.elements) runs_ << ' ' << element;
        runs_ << '\n';
    };
    for (std::size_t n = 0; n < before.size(); ++n) {
        const std::string name = before[n].name.empty() ? "arg" + std::to_string(n + 1) + "_" : before[n].name;
        add("before", name, before[n]);
        if (!after.empty()) add("after", name, after[n]);
    }
    for (std::size_t n = 0; n < results.size(); ++n) add("after", "result" + std::to_string(n), results[n]);
    REQUIRE((runs_ << (after.empty() ? "aborts" : "returns") << '\n' << std::flush).good());
}

} // namespace memlet::testing
