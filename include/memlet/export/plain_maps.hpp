#pragma once

// Reduces a graph to what every export can express: scopes, checks, and maps whose reductions only accumulate.

#include <memlet/graph/atom_operations.hpp>
#include <memlet/inspect/json_text.hpp>
#include <memlet/inspect/subject.hpp>
#include <memlet/library/kinds.hpp>
#include <memlet/support/eigen.hpp>
#include <memlet/support/error.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace memlet::detail {

/// `line` is 0 if the cause has none.
[[noreturn]] inline void refuse_export(std::string_view format, const std::string& cause, int line = 0) {
    throw error("this kernel cannot be exported as " + std::string(format) + ": " + cause +
                (line == 0 ? "" : " (line " + std::to_string(line) + ")"));
}

inline std::string sentence_for(diagnostic_kind kind) {
    // The compiler's sentence for it speaks of types.
    if (kind == diagnostic_kind::extents_differ) return "extents that must agree are different";
#define MEMLET_DIAGNOSTIC_SENTENCE(name, sentence) (sentence),
    constexpr const char* sentences[] = {"", MEMLET_FOR_EACH_DIAGNOSTIC(MEMLET_DIAGNOSTIC_SENTENCE)};
#undef MEMLET_DIAGNOSTIC_SENTENCE
    return sentences[static_cast<int>(kind)];
}

/// What a check node tests, without what only its message needs.
constexpr check check_in(const graph& g, const node& entry) {
    check condition;
    condition.failure = g.sites[entry.as_check().site].failure;
    condition.line = g.sites[entry.as_check().site].line;
    condition.counts = entry.counts;
    condition.value = entry.body[0].value, condition.low = entry.body[1].value, condition.high = entry.body[2].value;
    return condition;
}

class map_simplifier {
public:
    map_simplifier(subject& shown, std::string_view format) : s_(shown), g_(shown.g) {
        const list<node> nodes = std::exchange(g_.nodes, {});
        const list<list<std::string>> names = std::exchange(s_.axis_names, {});
        for (int n = 0; n < nodes.size(); ++n) {
            const node& entry = nodes[n];
            require_no_extension(entry, format);
            if (entry.kind != node_kind::library) {
                add(entry, names[n]);
                continue;
            }
            library::visit(entry.library_tag(), [&](auto kind) {
                for (const node& map : kind.expand(g_, entry)) add(map, names[n]);
            });
        }
    }

private:
    void require_no_extension(const node& entry, std::string_view format) const {
        if (entry.has_effects) refuse_export(format, "only compiled code can call a callable argument", entry.line);
        if (library::user::is(entry)) {
            const std::string& name = s_.extension_names[entry.library_tag() - library::user::tag];
            refuse_export(format,
                          "only compiled code can run " +
                              (name.starts_with("ml::") ? name : "the ml::user_node " + json::string_of(name)),
                          entry.line);
        }
        for (const instruction& operation : entry.body)
            if (operation.kind == instruction_kind::apply && ops::is_user_function(operation.code))
                refuse_export(format,
                              "only compiled code can run the ml::user_function " +
                                  json::string_of(s_.name_of_operation(operation.code)),
                              entry.line);
    }

    void push(node entry, const list<std::string>& names) {
        g_.nodes.push(std::move(entry));
        s_.axis_names.push(names);
    }

    void add(node entry, const list<std::string>& names) {
        if (!entry.is_reduction()) return push(std::move(entry), names);
        const int target = entry.write;
        const int totals = needs_wide_totals(entry) ? wide_twin_of(target) : target;
        if (!entry.accumulates || totals != target)
            add_for_each_result(entry, names, totals, entry.accumulates ? target : none);

        node sum = entry;
        tasklet_builder builder(g_);
        sum.body = builder.finish(builder.cast(builder.copy(entry.body, {}).back(), type_at(totals)));
        sum.write = totals;
        sum.accumulates = true;
        push(std::move(sum), names);
        if (totals != target) add_for_each_result(entry, names, target, totals);
    }

    dtype type_at(int memlet) const { return g_.arrays[g_.array_of(memlet)].type; }

    /// A float that takes one term after another soon stops counting small ones.
    bool needs_wide_totals(const node& sum) const {
        for (const affine& count : sum.counts)
            if (sum.accumulates && (g_.symbols.variables(count) & sum.reduced) != 0) return false;
        return sum.combiner == ops::code<ops::add> && ops::real_part(type_at(sum.write)) == dtype::float32;
    }

    int wide_twin_of(int memlet) {
        const memlet_entry place = g_.memlets[memlet];
        s_.array_names.push("sums of " + s_.array_names[place.array]);
        const dtype wide = type_at(memlet) == dtype::float32 ? dtype::float64 : dtype::complex128;
        return g_.memlet_at(g_.arrays.push({.type = wide, .extents = g_.arrays[place.array].extents}),
                            place.subscripts);
    }

    /// Adds a map that gives each result of `sum` the element at `from`, or the identity if that is `none`.
    void add_for_each_result(const node& sum, const list<std::string>& names, int to, int from) {
        node map;
        map.line = sum.line;
        map.depth = sum.depth;
        substitution axes;
        list<std::string> kept;
        for (int axis = 0; axis < sum.counts.size; ++axis) {
            affine count = g_.symbols.substitute(sum.counts[axis], axes);
            // Without terms, the target of an accumulation need not even exist.
            if (has(sum.reduced, axis)) count = sum.accumulates ? g_.symbols.min({1}, count) : affine{1};
            axes.bind(axis, count.is(1) ? affine{} : g_.symbols.variable(map.counts.size));
            if (count.is(1)) continue;
            map.counts.push(count);
            kept.push(names[axis]);
        }
        map.write = renamed(g_, to, axes);
        tasklet_builder builder(g_);
        const int value =
            from == none ? identity(builder, sum.combiner, type_at(to)) : builder.read(renamed(g_, from, axes));
        map.body = builder.finish(builder.cast(value, type_at(to)));
        push(std::move(map), kept);
    }

    static int identity(tasklet_builder& builder, int combiner, dtype type) {
        int id = none;
        visit_dtype(type, [&]<class T>(std::type_identity<T>) {
            if constexpr (std::integral<T>)
                id = builder.constant(dtype::int64, ops::convert<std::int64_t>(ops::identity_of<T>(combiner)));
            else
                id = builder.constant(dtype::float64, std::bit_cast<std::int64_t>(ops::identity_of<double>(combiner)));
        });
        return id;
    }

    subject& s_;
    graph& g_;
};

/// The graph must have no groups. Refuses users' functions and nodes, in the name of `format`.
inline subject with_plain_maps(subject shown, std::string_view format) {
    const map_simplifier simplified(shown, format);
    return shown;
}

} // namespace memlet::detail
