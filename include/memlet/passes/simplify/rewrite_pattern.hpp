#pragma once

// Replaces a pattern of operations in the tasklets of maps by another. Users' rewrites are made of this.

#include <memlet/analysis/literals.hpp>
#include <memlet/passes/simplify/remove_dead_code.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <bit>
#include <cstdint>
#include <optional>

namespace memlet::detail::passes {

/// For each wildcard, the instruction that it stands for.
using bindings = small_list<int, max_wildcards>;

/// In both tasklets, a read is the wildcard with the number in its `code`.
struct pattern_rule {
    tasklet from, to;
    int wildcards = 0;
    bool (*holds)(const tasklet& body, const list<bool>& varies, const bindings& bound) = nullptr;
};

/// For each instruction, whether it may differ from point to point. The running value of a fold does, though it has no
/// axis.
constexpr list<bool> varying_instructions(const graph& g, const node& map) {
    list<bool> varies;
    for (const instruction& entry : map.body) {
        bool differs = entry.axes != 0 || (entry.kind == instruction_kind::read && map.ordered != 0 &&
                                           g.array_of(entry.code) == g.target_of(map));
        for (const int operand : entry.operands) differs = differs || (operand != none && varies[operand]);
        varies.push(differs);
    }
    return varies;
}

class pattern_matcher {
public:
    constexpr pattern_matcher(const pattern_rule& rule, const graph& g, const node& map)
        : rule_(rule), body_(map.body), varies_(varying_instructions(g, map)) {}

    /// What the wildcards stand for if the rule applies at an instruction.
    constexpr std::optional<bindings> match_at(int id) const {
        bindings bound;
        while (bound.size < rule_.wildcards) bound.push(none);
        list<goal> goals;
        goals.push({rule_.from.size() - 1, id});
        return solve(goals, bound);
    }

private:
    struct goal {
        int pattern = 0, found = 0;
    };

    /// Both orders of an operation that commutes are tried, each with all goals that are left.
    constexpr std::optional<bindings> solve(list<goal> goals, bindings bound) const {
        while (!goals.empty()) {
            const goal next = goals.back();
            goals.pop();
            const instruction& wanted = rule_.from[next.pattern];
            const instruction& found = body_[next.found];
            if (wanted.type != found.type) return {};
            if (wanted.kind == instruction_kind::read) {
                if (bound[wanted.code] != none && bound[wanted.code] != next.found) return {};
                bound[wanted.code] = next.found;
            } else if (const std::optional<double> literal = literal_in(rule_.from, next.pattern)) {
                const std::optional<double> other = literal_in(body_, next.found);
                if (!other || std::bit_cast<std::int64_t>(*other) != std::bit_cast<std::int64_t>(*literal)) return {};
            } else if (wanted.kind != found.kind || wanted.code != found.code || wanted.value != found.value) {
                return {};
            } else {
                if (wanted.kind == instruction_kind::apply && ops::commutes(wanted.code)) {
                    list<goal> swapped = goals;
                    swapped.push({wanted.operands[0], found.operands[1]});
                    swapped.push({wanted.operands[1], found.operands[0]});
                    if (const std::optional<bindings> solution = solve(swapped, bound)) return solution;
                }
                for (int n = 0; n < 3 && wanted.operands[n] != none; ++n)
                    goals.push({wanted.operands[n], found.operands[n]});
            }
        }
        if (!rule_.holds(body_, varies_, bound)) return {};
        return bound;
    }

    const pattern_rule& rule_;
    const tasklet& body_;
    list<bool> varies_;
};

/// Goes over each tasklet once, so what a rule makes is not matched again.
constexpr int rewrite_pattern(graph& g, const pattern_rule& rule) {
    const substitution unchanged;
    int changes = 0;
    for (node& map : g.nodes) {
        if (map.kind != node_kind::map) continue;
        const int before = changes;
        const pattern_matcher matcher(rule, g, map);
        tasklet_builder builder(g);
        list<int> ids;
        for (int id = 0; id < map.body.size(); ++id) {
            const std::optional<bindings> bound = matcher.match_at(id);
            if (!bound) {
                ids.push(builder.copy(map.body[id], ids, unchanged));
                continue;
            }
            list<int> made;
            for (const instruction& entry : rule.to)
                made.push(entry.kind == instruction_kind::read ? ids[(*bound)[entry.code]]
                                                               : builder.copy(entry, made, unchanged));
            ids.push(made.back());
            ++changes;
        }
        if (changes > before) builder.install(map, ids);
    }
    if (changes > 0) remove_dead_code(g);
    return changes;
}

} // namespace memlet::detail::passes
