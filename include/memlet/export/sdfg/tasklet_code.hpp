#pragma once

// The C++ of one tasklet, and the connectors that it needs.

#include <memlet/export/plain_maps.hpp>
#include <memlet/export/sdfg/operations.hpp>
#include <memlet/export/sdfg/symbols.hpp>

#include <map>
#include <string>
#include <utility>

namespace memlet::detail::sdfg {

/// The one element at `memlet`, or with `none` there a pointer to the whole array.
struct connector {
    int array = none;
    int memlet = none;

    bool operator==(const connector&) const = default;
};

/// DaCe 1.0.2 loses track of an array that states have sized when it makes an output pointer to it, or combines into
/// it. Such an array is written through an input, beside an output that is never assigned and only gives the memlet.
inline bool can_point_into(const symbol_table& symbols, int array) { return !symbols.is_sized_by_states(array); }

inline std::string input_name(int position) { return "in" + std::to_string(position); }

inline std::string message_for(diagnostic_kind failure, int line) {
    return (line == 0 ? "" : "line " + std::to_string(line) + ": ") + sentence_for(failure);
}

class tasklet_code {
public:
    std::string text;
    list<connector> inputs;
    connector output; // "out", if it has an array. Set it before anything is read

    /// `elements` are the reads that may be connectors of their own.
    tasklet_code(graph& g, const symbol_table& symbols, list<int> elements = {})
        : g_(g), symbols_(symbols), elements_(std::move(elements)) {}

    void add_line(const std::string& line) { text.append(4 * loops_, ' ').append(line) += '\n'; }

    void open_loop(int axis, affine count) {
        const std::string& index = symbols_.axis(axis);
        add_line("for (ml_int " + index + " = 0; " + index + " < " + value_of(count) + "; ++" + index + ") {");
        ++loops_;
        atoms_.clear(); // an iteration may change what they load
    }

    void close_loops() {
        while (loops_ > 0) --loops_, add_line("}");
        atoms_.clear();
    }

    /// The memlet of an element combines by itself.
    void write(int memlet, const std::string& value, int combiner) {
        if (output.memlet != none) return add_line("out = " + value + ";");
        std::string place = pointer_to(output.array);
        place += "[" + offset_of(memlet) + "]";
        const dtype type = g_.arrays[output.array].type;
        add_line(place + " = " + (combiner == none ? value : combination_text(combiner, type, place, value)) + ";");
    }

    /// Returns the name of the last instruction.
    std::string value_of(const tasklet& body) {
        list<std::string> names;
        for (const instruction& entry : body)
            names.push(define(type_text(entry.type), instruction_text(entry, body, names)));
        return names.back();
    }

    /// An ml_int. It is summed without a sign, so that it wraps.
    std::string value_of(affine expr) {
        std::string sum;
        for (int at = expr.terms; at != 0; at = g_.symbols.terms[at].rest) {
            const term entry = g_.symbols.terms[at];
            const std::string value = value_of_symbol(entry.symbol);
            if (at == expr.terms && entry.rest == 0 && entry.coefficient == 1 && expr.constant == 0)
                return "ml_int(" + value + ")";
            symbol_table::add_term(sum, entry.coefficient, "ml_bits(" + value + ")");
        }
        if (sum.empty() || expr.constant != 0) symbol_table::add_term(sum, expr.constant, "");
        return "ml_int(" + sum + ")";
    }

    void add_check(affine value, affine low, affine high, const std::string& message) {
        add_line(checked(value, low, high, message) + ";");
    }

private:
    /// A call that gives `value`, and ends the process unless low <= value < high.
    std::string checked(affine value, affine low, affine high, const std::string& message) {
        std::string arguments;
        for (const affine expr : {value, low, high}) append(arguments, ", ", value_of(expr));
        return "ml_check(" + arguments + ", \"" + message + "\")";
    }

    std::string define(const std::string& type, const std::string& value) {
        std::string name = "v" + std::to_string(locals_++);
        add_line("const " + type + " " + name + " = " + value + ";");
        return name;
    }

    std::string instruction_text(const instruction& entry, const tasklet& body, const list<std::string>& names) {
        if (entry.kind == instruction_kind::read) return read(entry.code);
        if (entry.kind == instruction_kind::symbolic) return value_of(entry.value);
        if (entry.kind == instruction_kind::constant)
            return (entry.type == dtype::float64 ? real_literal : integer_literal)(entry.value.constant);
        list<std::string> operands;
        for (int n = 0; n < ops::about(entry.code).arity; ++n) operands.push(names[entry.operands[n]]);
        return operation_text(entry.code, body[entry.operands[operands.size() - 1]].type, entry.type, operands);
    }

    std::string input(const connector& wanted) {
        inputs.push_unique(wanted);
        int position = 0;
        while (inputs[position] != wanted) ++position;
        return input_name(position);
    }

    std::string read(int memlet) {
        const int array = g_.array_of(memlet);
        if (symbols_.is_symbol(array)) return symbols_.arrays[array];
        if (g_.arrays[array].by_value || elements_.contains(memlet)) return input({array, memlet});
        input({array, none});
        const std::string pointer = pointer_to(array);
        return pointer + "[" + offset_of(memlet) + "]";
    }

    /// One pointer serves reads and writes, as a compiler may be told that two never alias.
    std::string pointer_to(int array) {
        if (output != connector{array, none}) return input({array, none});
        if (can_point_into(symbols_, array)) return "out";
        return "const_cast<" + type_text(g_.arrays[array].type) + "*>(" + input({array, none}) + ")";
    }

    std::string offset_of(int memlet) {
        const memlet_entry place = g_.memlets[memlet];
        std::string offset = "0";
        for (int axis = 0; axis < place.subscripts.size; ++axis) {
            const std::string subscript = value_of(place.subscripts[axis]);
            if (axis > 1) offset.insert(0, "(") += ')';
            if (axis > 0) offset.append(" * (").append(symbols_.shapes[place.array][axis]).append(") + ");
            offset = axis == 0 ? subscript : offset.append(subscript);
        }
        return offset;
    }

    /// Atoms get names, since one may occur many times in another.
    std::string value_of_symbol(int symbol) {
        if (std::string name = symbols_.name_of(symbol); !name.empty()) return name;
        if (!atoms_.contains(symbol)) {
            const std::string name = define("ml_int", atom_text(g_.symbols.atom_of(symbol)));
            atoms_[symbol] = name;
        }
        return atoms_[symbol];
    }

    /// By value: reading makes memlets, which may move the graph's atoms.
    std::string atom_text(atom inner) {
        if (inner.kind == atom_kind::load) return read(g_.memlet_at(inner.tag, g_.symbols.position_of(inner)));
        if (inner.kind == atom_kind::inside)
            return checked(inner.a, {}, inner.b, message_for(g_.sites[inner.tag].failure, g_.sites[inner.tag].line));
        const std::string a = value_of(inner.a);
        const std::string b = value_of(inner.b);
        if (inner.kind == atom_kind::span) return "ml_span(" + a + ", " + b + ")";
        return combination_text(operation_behind(inner.kind), dtype::int64, a, b);
    }

    graph& g_;
    const symbol_table& symbols_;
    list<int> elements_;
    std::map<int, std::string> atoms_;
    std::size_t loops_ = 0;
    int locals_ = 0;
};

} // namespace memlet::detail::sdfg
