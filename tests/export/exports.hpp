#pragma once

// The exports of programs that are traced at run time. Each writer is compiled only once.

#include "inspect/subjects.hpp"

#include <memlet/sdfg.hpp>
#include <memlet/verilog.hpp>

#include <functional>
#include <string>
#include <vector>

namespace memlet::detail {

extern template std::string sdfg::write(const subject&);
extern template std::string verilog::write(const subject&, const verilog::argument_extents&,
                                           const list<named_constant>&);

} // namespace memlet::detail

namespace memlet::testing {

/// `arguments` are needed only if the extents of a result have no formula in DaCe.
std::string sdfg_of(const program& code, const std::vector<numbers>& arguments = {});

/// Every axis of an argument has its entry in `lengths` as its extent.
std::string verilog_of(const program& code, const std::vector<std::int64_t>& lengths,
                       const list<named_constant>& constants = {});

template <class... Parameters, class Body>
std::string verilog_of(const std::vector<std::int64_t>& lengths, Body /*body*/) {
    program code;
    parameterised_source<Body, Parameters...>::trace(code);
    return verilog_of(code, lengths, named_constants_of<kernel_source<Body, Parameters...>>());
}

/// The message of the `ml::error` that `exporting` throws, or else nothing.
std::string refusal_of(const std::function<std::string()>& exporting);

} // namespace memlet::testing

template <> struct memlet::user_function<"say \"twice\""> {
    template <class T> static T apply(T a) { return a + a; }
};

template <> struct memlet::user_node<"same"> {
    static constexpr auto extents(auto a) { return std::tuple(a.extent(0)); }
    static constexpr auto flops(auto a) { return a.extent(0); }
    static void run(auto result, auto a) { result = a; }
};
