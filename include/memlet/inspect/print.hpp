#pragma once

// Forms, memlets and tasklets as text.

#include <memlet/graph/graph.hpp>

#include <bit>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <string>
#include <vector>

namespace memlet::detail {

inline std::string axis_name(int axis) { return {"ijklmnpqrstu"[axis]}; }

inline std::string array_name(const graph& g, int id) {
    const array& entry = g.arrays[id];
    if (entry.where == storage::argument)
        return "arg" + std::to_string(entry.number) + (entry.member == 0 ? "" : "." + std::to_string(entry.member));
    int ordinal = 1;
    for (int other = 0; other < id; ++other) ordinal += g.arrays[other].where == entry.where ? 1 : 0;
    return (entry.where == storage::result  ? "result"
            : entry.where == storage::table ? "table"
            : entry.where == storage::tile  ? "tile"
                                            : "temp") +
           std::to_string(ordinal);
}

inline std::string counter_name(int slot) { return "r" + std::to_string(slot); }

inline std::string element_text(const graph& g, int array, const coordinates& subscripts, const std::int64_t* values);

/// With `values`, the value of each atom by id, all that is fixed for a call is given as a number.
inline std::string to_text(const graph& g, affine form, const std::int64_t* values = nullptr) {
    constexpr const char* function_names[] = {"",    "",    "product", "floor_div", "div", "mod",
                                              "min", "max", "differs", "and",       "or",  "xor",
                                              "shl", "shr", "exceeds", "span"};
    std::string text;
    for (int at = form.terms; at != 0; at = g.symbols.terms[at].rest) {
        const term& entry = g.symbols.terms[at];
        std::string symbol;
        if (entry.symbol < variable_count) {
            symbol = axis_name(entry.symbol);
        } else if (const atom& inner = g.symbols.atom_of(entry.symbol);
                   values != nullptr &&
                   (g.symbols.variables(inner.a) | g.symbols.variables(inner.b) | g.symbols.context(inner)) == 0) {
            form.constant = wrapping_add(form.constant,
                                         wrapping_multiply(entry.coefficient, values[entry.symbol - variable_count]));
            continue;
        } else if (inner.kind == atom_kind::threads || inner.kind == atom_kind::counter) {
            symbol = inner.kind == atom_kind::threads ? "threads" : counter_name(inner.tag);
        } else if (inner.kind == atom_kind::load) {
            symbol = element_text(g, inner.tag, g.symbols.position_of(inner), values);
        } else if (is_tagged(inner.kind)) {
            symbol = "checked(" + to_text(g, inner.a, values) + ")";
        } else if (is_input(inner.kind)) {
            symbol = array_name(g, static_cast<int>(inner.a.constant));
            if (inner.kind == atom_kind::extent) symbol += ".extent(" + std::to_string(inner.b.constant) + ")";
        } else {
            symbol = function_names[static_cast<int>(inner.kind)] +
                     ("(" + to_text(g, inner.a, values) + ", " + to_text(g, inner.b, values) + ")");
        }
        const std::string factor = std::to_string(entry.coefficient).substr(entry.coefficient < 0 ? 1 : 0);
        text += entry.coefficient < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
        text += factor == "1" ? symbol : factor + "*" += symbol;
    }
    if (text.empty()) return std::to_string(form.constant);
    if (form.constant == 0) return text;
    return text + (form.constant < 0 ? " - " : " + ") + std::to_string(form.constant).substr(form.constant < 0 ? 1 : 0);
}

inline std::string element_text(const graph& g, int array, const coordinates& subscripts, const std::int64_t* values) {
    std::string text = array_name(g, array);
    for (int axis = 0; axis < subscripts.size; ++axis)
        text += (axis == 0 ? "(" : ", ") + to_text(g, subscripts[axis], values);
    return subscripts.size == 0 ? text : text + ")";
}

inline std::string memlet_text(const graph& g, int memlet, const std::int64_t* values = nullptr) {
    return element_text(g, g.array_of(memlet), g.memlets[memlet].subscripts, values);
}

inline std::string constant_text(const step& entry) {
    if (entry.type != dtype::float64) return std::to_string(entry.value.constant);
    char digits[32];
    return {digits, std::to_chars(digits, digits + sizeof(digits), std::bit_cast<double>(entry.value.constant)).ptr};
}

/// Each step of a tasklet as an expression. One that is used several times is named, and defined in `definitions`.
class tasklet_text {
public:
    std::vector<std::string> definitions;

    tasklet_text(const graph& g, const tasklet& body, const std::int64_t* values) {
        list<int> users(body.size());
        for (const step& entry : body)
            for (const int operand : entry.operands)
                if (operand != none) ++users[operand];
        for (int n = 0; n < body.size(); ++n) {
            const step& entry = body[n];
            if (entry.kind == step_kind::read)
                steps_.push({memlet_text(g, entry.code, values), false, g.arrays[g.array_of(entry.code)].by_value});
            else if (entry.kind == step_kind::constant)
                steps_.push({constant_text(entry), false, true});
            else if (entry.kind == step_kind::symbolic)
                steps_.push({to_text(g, entry.value, values),
                             g.symbols.bare_variable(entry.value) == none && entry.axes != 0, false});
            else
                steps_.push(operation_text(entry));
            if (users[n] < 2 || entry.kind != step_kind::apply || steps_.back().is_weak) continue;
            const std::string name = "v" + std::to_string(definitions.size() + 1);
            definitions.push_back(name + " = " + steps_.back().text);
            steps_.back() = {name, false, false};
        }
    }

    const std::string& operator[](int id) const { return steps_[id].text; }

private:
    struct spelled {
        std::string text;
        bool needs_brackets = false;
        bool is_weak = false;
    };

    std::string bracketed(int id) const {
        return steps_[id].needs_brackets ? "(" + steps_[id].text + ")" : steps_[id].text;
    }

    spelled operation_text(const step& entry) const {
        const ops::description& about = ops::about(entry.code);
        const int* const operands = entry.operands;
        if (entry.is(ops::code<ops::cast>)) {
            if (steps_[operands[0]].is_weak) return steps_[operands[0]];
            return {std::string(name_of(entry.type)) + "(" + steps_[operands[0]].text + ")"};
        }
        if (std::isalpha(about.name[0]) == 0) {
            if (about.arity == 1) return {about.name + bracketed(operands[0]), true};
            return {bracketed(operands[0]) + " " + about.name + " " + bracketed(operands[1]), true};
        }
        std::string text = about.name;
        for (int n = 0; n < about.arity; ++n) text += (n == 0 ? "(" : ", ") + steps_[operands[n]].text;
        return {text + ")"};
    }

    list<spelled> steps_;
};

} // namespace memlet::detail
