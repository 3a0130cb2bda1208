#pragma once

// Integer logic as SystemVerilog wires. Each has one operator, over operands of one type, so the language's rules for
// widening and signs never come into play.

#include <memlet/inspect/subject.hpp>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>

namespace memlet::detail::verilog {

constexpr int bits_in(dtype type) { return type == dtype::boolean ? 1 : 8 * size_of(type); }
constexpr bool has_sign(dtype type) { return type != dtype::boolean && !is_unsigned(type); }

/// What follows `logic` or `wire` in a declaration.
inline std::string type_text(dtype type) {
    if (type == dtype::boolean) return "";
    return (has_sign(type) ? "signed [" : "[") + std::to_string(bits_in(type) - 1) + ":0] ";
}

/// What converting to `type` makes of a value.
constexpr std::int64_t wrapped(std::int64_t value, dtype type) {
    if (type == dtype::boolean) return value != 0 ? 1 : 0;
    const int spare = 64 - bits_in(type);
    const std::uint64_t high = static_cast<std::uint64_t>(value) << spare;
    return has_sign(type) ? static_cast<std::int64_t>(high) >> spare : static_cast<std::int64_t>(high >> spare);
}

inline std::string literal(std::int64_t value, dtype type) {
    const std::string width = std::to_string(bits_in(type));
    if (!has_sign(type)) return width + "'d" + std::to_string(static_cast<std::uint64_t>(value));
    return value < 0 ? "(-" + width + "'sd" + std::to_string(value).substr(1) + ")"
                     : width + "'sd" + std::to_string(value);
}

enum class signal_kind : std::uint8_t { given, constant, wire, flip_flop };

struct signal {
    signal_kind kind = signal_kind::given;
    dtype type = dtype::boolean;
    std::string text;              // a name or a literal; for a wire, its formula with a `#` for each operand
    small_list<int, 3> operands{}; // for a flip-flop: its value after a reset, and after a beat
    std::int64_t value = 0;        // of a constant
};

class netlist {
public:
    list<signal> signals;

    dtype type_of(int id) const { return signals[id].type; }

    /// A port or a parameter.
    int given(dtype type, std::string name) { return add({signal_kind::given, type, std::move(name)}); }

    /// One of the elements that a port holds side by side, the first in its lowest bits.
    int part_of(const std::string& port, dtype type, std::int64_t position) {
        return wire(
            type, port + "[" + std::to_string(position * bits_in(type)) + " +: " + std::to_string(bits_in(type)) + "]",
            {});
    }

    int constant(std::int64_t value, dtype type) {
        return add({signal_kind::constant, type, literal(wrapped(value, type), type), {}, wrapped(value, type)});
    }

    /// It keeps its value until `feed` gives it another.
    int flip_flop(int initial) {
        return signals.push({signal_kind::flip_flop, type_of(initial), "", {{initial, signals.size()}, 2}});
    }
    void feed(int flip_flop, int next) { signals[flip_flop].operands[1] = next; }

    int cast(int a, dtype type) {
        if (type_of(a) == type) return a;
        if (signals[a].kind == signal_kind::constant) return constant(signals[a].value, type);
        if (type == dtype::boolean) return test("!=", a, constant(0, type_of(a)));
        return wire(type, std::to_string(bits_in(type)) + "'(#)", {a});
    }

    int choose(int condition, int a, int b) { return a == b ? a : wire(type_of(a), "# ? # : #", {condition, a, b}); }

    /// Any operation on integers but a conversion. The operands have the type that it computes in.
    int apply(int code, int a, int b = none, int c = none) {
        const dtype type = type_of(a);
        const ops::description& about = ops::about(code);
        switch (code) {
        case ops::code<ops::where>: return choose(a, b, c);
        case ops::code<ops::min>: return choose(test("<", b, a), b, a);
        case ops::code<ops::max>: return choose(test(">", b, a), b, a);
        case ops::code<ops::relu>: return choose(is_negative(a), constant(0, type), a);
        case ops::code<ops::abs>: return choose(is_negative(a), wire(type, "-#", {a}), a);
        case ops::code<ops::real>:
        case ops::code<ops::conj>: return a;
        case ops::code<ops::imag>: return constant(0, type);
        case ops::code<ops::divide>:
        case ops::code<ops::modulo>:
        case ops::code<ops::floor_div>:
        case ops::code<ops::mod>: return division(code, a, b);
        // A count has no sign here, so one that is negative shifts every bit out, as memlet's does.
        case ops::code<ops::shift_right>: return infix(has_sign(type) ? ">>>" : ">>", a, b);
        case ops::code<ops::philox>: return philox(a, b, c);
        default: break;
        }
        if (about.arity == 1) return wire(type, about.name + std::string("#"), {a});
        return about.typing == ops::rule::comparison ? test(about.name, a, b) : infix(about.name, a, b);
    }

    /// The export's own names start with an underscore, and users' never do.
    std::string name_of(int id) const {
        const signal& entry = signals[id];
        if (entry.kind == signal_kind::given || entry.kind == signal_kind::constant) return entry.text;
        return (entry.kind == signal_kind::wire ? "_w" : "_r") + std::to_string(id);
    }

    std::string formula_of(int id) const {
        std::string text;
        int next = 0;
        for (const char c : signals[id].text)
            text += c == '#' ? name_of(signals[id].operands[next++]) : std::string(1, c);
        return text;
    }

    /// For each signal, whether one of `roots` depends on it.
    list<bool> needed_by(list<int> roots) const {
        list<bool> needed(signals.size());
        while (!roots.empty()) {
            const int id = roots.back();
            roots.pop();
            if (std::exchange(needed[id], true)) continue;
            for (const int operand : signals[id].operands) roots.push(operand);
        }
        return needed;
    }

private:
    int add(const signal& entry) {
        std::string key = std::string(detail::name_of(entry.type)) + " " + entry.text;
        for (const int operand : entry.operands) key += " " + std::to_string(operand);
        const auto [place, is_new] = ids_.try_emplace(key, signals.size());
        if (is_new) signals.push(entry);
        return place->second;
    }

    int wire(dtype type, std::string formula, std::initializer_list<int> operands) {
        signal entry{signal_kind::wire, type, std::move(formula)};
        for (const int operand : operands) entry.operands.push(operand);
        return add(entry);
    }

    int infix(const std::string& symbol, int a, int b) { return wire(type_of(a), "# " + symbol + " #", {a, b}); }
    int test(const std::string& symbol, int a, int b) { return wire(dtype::boolean, "# " + symbol + " #", {a, b}); }

    int is_negative(int a) {
        return has_sign(type_of(a)) ? test("<", a, constant(0, type_of(a))) : constant(0, dtype::boolean);
    }

    int philox(int key, int first_words, int last_words) {
        using ops::philox;
        const auto word = [&](int pair, int which) {
            const int wide = cast(pair, dtype::uint64);
            return cast(which == 0 ? wide : infix(">>", wide, constant(32, dtype::uint64)), dtype::uint32);
        };
        const auto times = [&](int a, std::uint32_t factor) {
            return infix("*", cast(a, dtype::uint64), constant(factor, dtype::uint64));
        };
        int k0 = word(key, 0), k1 = word(key, 1);
        int c0 = word(first_words, 0), c1 = word(first_words, 1), c2 = word(last_words, 0), c3 = word(last_words, 1);
        for (int round = 0; round < philox::rounds; ++round) {
            const int first = times(c0, philox::first_factor), second = times(c2, philox::second_factor);
            c0 = infix("^", infix("^", word(second, 1), c1), k0), c1 = word(second, 0);
            c2 = infix("^", infix("^", word(first, 1), c3), k1), c3 = word(first, 0);
            k0 = infix("+", k0, constant(philox::first_key_step, dtype::uint32));
            k1 = infix("+", k1, constant(philox::second_key_step, dtype::uint32));
        }
        return cast(wire(dtype::uint64, "{#, #}", {c1, c0}), type_of(key));
    }

    /// A divisor of 0 would give x, and one of -1 may overflow.
    int division(int code, int a, int b) {
        const dtype type = type_of(a);
        const int zero = constant(0, type);
        int quotient = none;
        int rest = none;
        if (signals[b].kind == signal_kind::constant && signals[b].value > 0) {
            quotient = infix("/", a, b), rest = infix("%", a, b);
        } else {
            const int is_zero = test("==", b, zero);
            const int is_trivial = has_sign(type) ? infix("||", is_zero, test("==", b, constant(-1, type))) : is_zero;
            const int divisor = choose(is_trivial, constant(1, type), b);
            const int trivial = has_sign(type) ? choose(is_zero, zero, wire(type, "-#", {a})) : zero;
            quotient = choose(is_trivial, trivial, infix("/", a, divisor)), rest = infix("%", a, divisor);
        }
        if (code == ops::code<ops::divide>) return quotient;
        if (code == ops::code<ops::modulo>) return rest;
        const int is_inexact = test("!=", rest, zero);
        const int dividend_is_negative = is_negative(a);
        const int rounded_up = infix("&&", is_inexact, test("!=", dividend_is_negative, is_negative(b)));
        if (code == ops::code<ops::mod>) return choose(rounded_up, infix("+", rest, b), rest);
        return infix("-", quotient, cast(rounded_up, type));
    }

    std::map<std::string, int> ids_;
};

} // namespace memlet::detail::verilog
