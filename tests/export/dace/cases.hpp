#pragma once

// Writes what compare.py reads: NAME.sdfg, and in NAME.runs the arrays before and after each call.

#include "export/exports.hpp"
#include "export/operations.hpp"

#include <fstream>
#include <string>
#include <tuple>
#include <vector>

namespace memlet::testing {

/// The files go into the current folder.
class dace_case {
public:
    dace_case(const std::string& name, const std::string& sdfg);

    /// Arguments without a name have the SDFG's default one. With no `after`, a check must end the call.
    void add_run(const std::vector<exact_array>& before, const std::vector<exact_array>& after,
                 const std::vector<exact_array>& results);

    /// Takes the expected values from a call of the kernel.
    template <class Kernel, class Arguments>
    void add_call(const Kernel& kernel, Arguments arguments, const std::vector<std::string>& names = {}) {
        std::vector<exact_array> before = exact(arguments);
        for (std::size_t n = 0; n < names.size(); ++n) before[n].name = names[n];
        std::vector<exact_array> results;
        try {
            if constexpr (std::is_void_v<decltype(std::apply(kernel, arguments))>)
                std::apply(kernel, arguments);
            else
                results = exact(std::apply(kernel, arguments));
        } catch (const error&) {
            return add_run(before, {}, {});
        }
        add_run(before, exact(arguments), results);
    }

private:
    template <class X> static std::vector<exact_array> exact(const X& x) {
        if constexpr (number<X>) {
            return {{"", {}, {exact_text(x)}}};
        } else if constexpr (array_like<X>) {
            const auto view = as_view(x);
            exact_array result;
            for (std::size_t axis = 0; axis != view.rank; ++axis) result.extents.push_back(view.extent(axis));
            for (const auto element : x) result.elements.push_back(exact_text(element));
            return {result};
        } else {
            std::vector<exact_array> all;
            std::apply([&](const auto&... member) { (all.push_back(exact(member).at(0)), ...); }, x);
            return all;
        }
    }

    std::ofstream runs_;
};

/// Exports a kernel for the first tuple of arguments, and has DaCe run that one SDFG on all of them.
template <class Kernel, class Arguments, class... More>
void write_case(const std::string& name, const Kernel& kernel, Arguments first, const More&... more) {
    dace_case written(name, std::apply([&](auto&... argument) { return to_sdfg(kernel, argument...); }, first));
    written.add_call(kernel, first);
    (written.add_call(kernel, more), ...);
}

} // namespace memlet::testing
