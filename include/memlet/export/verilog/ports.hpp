#pragma once

// What a module calls the arguments, results and named constants of its kernel.

#include <memlet/export/identifiers.hpp>
#include <memlet/export/verilog/known_values.hpp>
#include <memlet/graph/named_constant.hpp>
#include <memlet/inspect/describe.hpp>

#include <algorithm>
#include <cstdint>
#include <string>

namespace memlet::detail::verilog {

/// The arrays of a graph are the kernel's own arguments, then its named constants, and then the rest.
class port_names {
public:
    port_names(const subject& shown, const streams& found, const argument_extents& extents,
               const list<named_constant>& constants)
        : s_(shown), constants_(constants), first_constant_(extents.size()), stems_(shown.g.arrays.size()),
          output_stems_(stems_), parameters_(constants.size()) {
        identifier_pool pool;
        pool.stem_for("clk"), pool.stem_for("rst");
        for (int n = 0; n < constants.size(); ++n) {
            const std::string name = text_of(constants[n].name);
            if (constants[n].is_ambiguous) refuse("several values are named " + json::string_of(name));
            for (int k = 0; k < constants[n].elements.size(); ++k)
                parameters_[n].push(
                    escaped(pool.stem_for(constants[n].extents.size == 0 ? name : name + "_" + std::to_string(k))));
        }
        for (int id = 0; id < stems_.size(); ++id) {
            if (is_constant(id) || shown.g.arrays[id].where > storage::result) continue;
            const std::string& name = shown.array_names[id];
            stems_[id] = pool.stem_for(name, {"_data", "_valid", "_ready", "_value"});
            if (found.is_streamed[id])
                output_stems_[id] = pool.stem_for(stems_[id] + "_out", {"_data", "_valid", "_ready"});
        }
    }

    bool is_constant(int array) const {
        return array >= first_constant_ && array < first_constant_ + constants_.size();
    }
    const named_constant& constant(int array) const { return constants_[array - first_constant_]; }
    const std::string& parameter(int array, std::int64_t element) const {
        return parameters_[array - first_constant_][static_cast<int>(element)];
    }

    const std::string& stem(int array) const { return stems_[array]; }
    /// For an array that streams both in and out.
    const std::string& output_stem(int array) const { return output_stems_[array]; }

    std::string quoted(int array) const {
        return json::string_of(is_constant(array) ? text_of(constant(array).name) : s_.array_names[array]);
    }

private:
    /// Keywords have no capitals. An escaped identifier is the same name, but never a keyword.
    static std::string escaped(const std::string& name) {
        return std::ranges::any_of(name, [](char c) { return c >= 'A' && c <= 'Z'; }) ? name : '\\' + name + ' ';
    }

    const subject& s_;
    const list<named_constant>& constants_;
    int first_constant_;
    list<std::string> stems_, output_stems_;
    list<list<std::string>> parameters_;
};

} // namespace memlet::detail::verilog
