#pragma once

// Affine expressions, memlets and tasklets as text.

#include <memlet/inspect/subject.hpp>

#include <bit>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <string>

namespace memlet::detail {

inline std::string counter_name(int slot) { return "r" + std::to_string(slot); }

/// The fewest digits that give the very same number.
inline std::string real_text(double value) {
    char digits[32];
    return {digits, std::to_chars(digits, digits + sizeof(digits), value).ptr};
}

/// Long parts of sizes and subscripts, which a listing spells only once.
struct abbreviations {
    list<std::string> texts;

    static std::string name(int place) { return std::string("s").append(std::to_string(place + 1)); }
    std::string name_for(const std::string& text) {
        int place = 0;
        while (place < texts.size() && texts[place] != text) ++place;
        if (place == texts.size()) texts.push(text);
        return name(place);
    }
};

/// Spells what belongs to the node at `position`, or to none.
class printer {
public:
    explicit printer(const subject& shown, int position = none, bool wants_values = true)
        : s_(&shown), position_(position), gives_values_(wants_values && shown.has_values) {}

    printer abbreviating(abbreviations& names) const {
        printer copy = *this;
        copy.names_ = &names;
        return copy;
    }

    const subject& shown() const { return *s_; }
    /// Whether all that is fixed for the call is given as a number.
    bool gives_values() const { return gives_values_; }

    std::string symbol(int id) const {
        constexpr const char* function_names[] = {"",    "",    "product", "floor_div", "div", "mod",
                                                  "min", "max", "differs", "and",       "or",  "xor",
                                                  "shl", "shr", "exceeds", "span"};
        if (id < variable_count) return s_->axis_names[position_][id];
        const atom& inner = s_->g.symbols.atom_of(id);
        if (inner.kind == atom_kind::threads) return "threads";
        if (inner.kind == atom_kind::log2) return "log2(" + expr(inner.a) + ")";
        if (inner.kind == atom_kind::counter) return counter_name(inner.tag);
        if (inner.kind == atom_kind::load) return element(inner.tag, s_->g.symbols.position_of(inner));
        if (is_tagged(inner.kind)) return "checked(" + expr(inner.a) + ")";
        if (!is_input(inner.kind)) {
            std::string text = function_names[static_cast<int>(inner.kind)] + ("(" + expr(inner.a));
            text += ", " + expr(inner.b) + ")";
            const bool has_axes = (s_->g.symbols.variables(inner.a) | s_->g.symbols.variables(inner.b)) != 0;
            return names_ != nullptr && !has_axes && text.size() > 40 ? names_->name_for(text) : text;
        }
        return s_->array_names[static_cast<int>(inner.a.constant)] +
               (inner.kind == atom_kind::extent ? ".extent(" + std::to_string(inner.b.constant) + ")" : "");
    }

    std::string expr(affine value) const {
        std::string text;
        const auto add = [&text](std::int64_t factor, const std::string& name) {
            const std::string digits = std::to_string(factor).substr(factor < 0 ? 1 : 0);
            text += factor < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
            text += name.empty() ? digits : digits == "1" ? name : digits + "*" + name;
        };
        for (int at = value.terms; at != 0; at = s_->g.symbols.terms[at].rest) {
            const term& entry = s_->g.symbols.terms[at];
            if (gives_values_ && s_->is_fixed(entry.symbol))
                value.constant =
                    wrapping_add(value.constant, wrapping_multiply(entry.coefficient, s_->fixed_value(entry.symbol)));
            else
                add(entry.coefficient, symbol(entry.symbol));
        }
        if (text.empty() || value.constant != 0) add(value.constant, "");
        return text;
    }

    std::string element(int array, const coordinates& subscripts) const {
        std::string text;
        for (const affine& subscript : subscripts) append(text, ", ", expr(subscript));
        return s_->array_names[array] + (text.empty() ? "" : "(" + text + ")");
    }

    std::string memlet(int id) const { return element(s_->g.array_of(id), s_->g.memlets[id].subscripts); }

private:
    const subject* s_;
    int position_;
    bool gives_values_;
    abbreviations* names_ = nullptr;
};

inline std::string constant_text(const instruction& entry) {
    return entry.type == dtype::float64 ? real_text(std::bit_cast<double>(entry.value.constant))
                                        : std::to_string(entry.value.constant);
}

/// Each instruction of a tasklet as an expression. One that is used several times is named, and defined in
/// `definitions`.
class tasklet_text {
public:
    list<std::string> definitions;

    tasklet_text(const printer& print, const tasklet& body) {
        const graph& g = print.shown().g;
        list<int> users(body.size());
        for (const instruction& entry : body)
            for (const int operand : entry.operands)
                if (operand != none) ++users[operand];
        for (int n = 0; n < body.size(); ++n) {
            const instruction& entry = body[n];
            if (entry.kind == instruction_kind::read)
                instructions_.push({print.memlet(entry.code), false, g.arrays[g.array_of(entry.code)].by_value});
            else if (entry.kind == instruction_kind::constant)
                instructions_.push({constant_text(entry), false, true});
            else if (entry.kind == instruction_kind::write)
                instructions_.push({});
            else if (entry.kind == instruction_kind::symbolic)
                instructions_.push(
                    {print.expr(entry.value), g.symbols.bare_variable(entry.value) == none && entry.axes != 0, false});
            else
                instructions_.push(operation_text(entry, print.shown().name_of_operation(entry.code)));
            if (users[n] < 2 || entry.kind != instruction_kind::apply || entry.is_operand_list() ||
                instructions_.back().is_weak)
                continue;
            const std::string name = "v" + std::to_string(definitions.size() + 1);
            definitions.push(name + " = " + instructions_.back().text);
            instructions_.back() = {name, false, false};
        }
    }

    const std::string& operator[](int id) const { return instructions_[id].text; }

private:
    struct spelled {
        std::string text;
        bool needs_brackets = false;
        bool is_weak = false;
    };

    std::string bracketed(int id) const {
        return instructions_[id].needs_brackets ? "(" + instructions_[id].text + ")" : instructions_[id].text;
    }

    spelled operation_text(const instruction& entry, std::string text) const {
        const ops::description& about = ops::about(entry.code);
        const int* const operands = entry.operands;
        if (entry.is(ops::code<ops::cast>)) {
            if (instructions_[operands[0]].is_weak) return instructions_[operands[0]];
            return {std::string(name_of(entry.type)) + "(" + instructions_[operands[0]].text + ")"};
        }
        if (entry.is_operand_list()) return {instructions_[operands[0]].text + ", " + instructions_[operands[1]].text};
        if (const int which = ops::result_with(entry.code); which > 0)
            return {text + "(" + instructions_[operands[0]].text + ")[" + std::to_string(which) + "]"};
        if (std::isalpha(about.name[0]) == 0) {
            if (about.arity == 1) return {about.name + bracketed(operands[0]), true};
            return {bracketed(operands[0]) + " " + about.name + " " + bracketed(operands[1]), true};
        }
        for (int n = 0; n < about.arity; ++n) text += (n == 0 ? "(" : ", ") + instructions_[operands[n]].text;
        return {text + ")"};
    }

    list<spelled> instructions_;
};

} // namespace memlet::detail
