#pragma once

// Random expressions, each spelled twice: for a kernel and for plain loops.

#include "dice.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace memlet::testing {

using text = std::string;

/// Replaces $0, $1 and so on.
inline text fill(const text& pattern, const std::vector<text>& parts) {
    text result;
    for (std::size_t n = 0; n < pattern.size(); ++n)
        result += pattern[n] == '$' ? parts[static_cast<std::size_t>(pattern[++n] - '0')] : text(1, pattern[n]);
    return result;
}

/// Indices are strings of the letters i, j and k, whose extents are ni, nj and nk.
inline text each(const text& indices, const text& pattern, const text& separator = ", ") {
    text result;
    for (const char index : indices) result += (result.empty() ? "" : separator) + fill(pattern, {{index}});
    return result;
}

inline text loops(const text& indices) { return each(indices, "for (extent $0 = 0; $0 < n$0; ++$0) ", ""); }

inline text without(text indices, const text& others) {
    std::erase_if(indices, [&](char index) { return others.find(index) != text::npos; });
    return indices;
}

struct spelled {
    text kernel, plain;
    double bound; // on its magnitude; while this stays below 2^24, float is exact in any order
};

struct named_array {
    text name, indices, type;
    text layout; // empty unless it is an argument
    double bound = 3;
    bool may_be_written = true;
};

class expression_writer {
public:
    dice random;
    std::vector<named_array> arrays;
    text kernel_body, plain_body;

    explicit expression_writer(int seed)
        : random(static_cast<std::uint64_t>(seed)),
          main_type_(random.pick({"float", "float", "float", "double", "double", "std::int32_t"})),
          main_layout_(seed % 4 == 0 ? "column_major" : "row_major") {}

    /// The position of an array over these indices, in either order.
    std::size_t array_over(text indices, bool to_write) {
        std::vector<std::size_t> fitting;
        for (std::size_t n = 0; n < arrays.size(); ++n)
            if (std::ranges::is_permutation(arrays[n].indices, indices) && (arrays[n].may_be_written || !to_write))
                fitting.push_back(n);
        if (!fitting.empty() && !random.one_in(3)) return random.one_in(2) ? fitting.back() : random.pick(fitting);
        if (random.one_in(4)) std::ranges::reverse(indices);
        const text type =
            random.one_in(6) ? random.pick({"float", "double", "std::int32_t", "std::int64_t"}) : main_type_;
        const text layout = random.one_in(4) ? random.pick({"row_major", "column_major", "strided"}) : main_layout_;
        // Narrow types are only read, since the plain loops do not wrap.
        const bool narrow = !to_write && random.one_in(12);
        arrays.push_back({"a" + std::to_string(arrays.size()), indices,
                          narrow ? random.pick({"std::int8_t", "std::int16_t"}) : type, layout, 3, !narrow});
        return arrays.size() - 1;
    }

    spelled element(const text& indices) {
        const named_array& array = arrays[array_over(indices, false)];
        const text both = fill("$0($1)", {array.name, each(array.indices, "$0")});
        return {both, both, array.bound};
    }

    /// A pattern that reads the same in both languages, apart from the namespace `@`.
    static spelled combine(const text& pattern, const spelled& a, const spelled& b, double bound) {
        const auto in = [&](const text& space, const text& first, const text& second) {
            text result;
            for (const char letter : pattern) result += letter == '@' ? space : text(1, letter);
            return fill(result, {first, second});
        };
        return {in("ml::", a.kernel, b.kernel), in("plain::", a.plain, b.plain), bound};
    }

    static spelled within(double limit, const spelled& a) {
        return a.bound <= limit ? a : combine("(@mod($0, 7) - 3)", a, a, 3);
    }

    /// Uses each of `indices`, and no other.
    spelled value(const text& indices, int depth) {
        if (indices.empty()) return depth > 0 ? reduction(indices, depth) : spelled{"s", "s", 2};
        if (indices.size() == 3) return product(indices.substr(0, 2), indices.substr(2), depth);
        switch (depth <= 0 ? 0 : random.below(9)) {
        case 0: return element(indices);
        case 1: return unary(value(indices, depth - 1), indices);
        case 2:
        case 3: return reduction(indices, depth);
        case 4: return normalised(indices, depth);
        default: break;
        }
        const spelled a = value(indices, depth - 1);
        const text fewer = random.one_in(2) ? indices : without(indices, {some_index(indices)});
        return binary(a, value(fewer, depth - 1));
    }

    /// The plain loops compute each reduction once, into an array, before the statement that uses it.
    spelled reduce(const text& kind, const text& kept, const text& reduced, spelled body, bool triangular = false) {
        const double count = reduced.size() == 1 ? max_extent : max_points;
        if (kind == "sum") body = within(4e6 / count, body);
        const text name = "r" + std::to_string(++reductions_);
        const text update = kind == "sum"      ? "r += v;"
                            : kind == "max_of" ? "r = plain::max(r, v);"
                            : kind == "min_of" ? "r = plain::min(r, v);"
                            : kind == "any"    ? "r = r != 0 || v != 0;"
                                               : "if (v > best) best = v, r = double(" + reduced + ");";
        const text start = kind == "max_of" ? "-1e9" : kind == "min_of" ? "1e9" : kind == "argmax" ? "-1" : "0";
        const text guard = triangular ? fill("if ($0 <= $1) ", {reduced, kept.substr(0, 1)}) : "";
        plain_body +=
            fill("    matrix $0{$1};\n    $2{\n        double r = $3;\n        [[maybe_unused]] double best = -1e9;\n"
                 "        $4{ const double v = $5; $6 }\n        $0($7) = r;\n    }\n",
                 {name, each(kept, "n$0"), loops(kept), start, loops(reduced) + guard, body.plain, update,
                  each(kept, "$0")});
        const text range =
            triangular ? fill(".in(0, ml::min($0 + 1, $1))", {kept.substr(0, 1), extent_of(reduced)}) : "";
        return {fill("ml::$0($1$2, $3)", {kind, each(reduced, "$0"), range, body.kernel}),
                fill("$0($1)", {name, each(kept, "$0")}),
                kind == "sum"      ? body.bound * count
                : kind == "argmax" ? count
                                   : body.bound};
    }

    text extent_of(const text& index) const {
        const auto array = std::ranges::find_if(arrays, [&](const named_array& entry) {
            return !entry.layout.empty() && entry.indices.find(index) != text::npos;
        });
        return fill("$0.extent($1)", {array->name, std::to_string(array->indices.find(index))});
    }

    char some_index(const text& indices) {
        return indices[static_cast<std::size_t>(random.below(static_cast<int>(indices.size())))];
    }

private:
    static constexpr double max_extent = 20011;
    static constexpr double max_points = 523 * 419;

    spelled unary(const spelled& a, const text& indices) {
        return combine(random.pick<text>({"@abs($0)", "@relu($0)", "(-$0)", "($0 * 2)", "($0 - s)",
                                          "($0 + @mod(" + indices.substr(0, 1) + ", 3))"}),
                       within(1e6, a), a, (2 * within(1e6, a).bound) + 2);
    }

    spelled binary(spelled a, spelled b) {
        const bool multiplies = random.one_in(3);
        a = within(multiplies ? 2e3 : 1e6, a), b = within(multiplies ? 2e3 : 1e6, b);
        if (multiplies) return combine("($0 * $1)", a, b, a.bound * b.bound);
        return combine(random.pick({"($0 + $1)", "($0 - $1)", "@max($0, $1)", "@where($0 < 1, $1, 2)"}), a, b,
                       a.bound + b.bound + 2);
    }

    spelled product(const text& outer, const text& inner, int depth) {
        const spelled a = within(12, value(outer.substr(0, 1) + inner, random.below(depth + 1)));
        const spelled b = within(12, value(inner + outer.substr(1), random.below(depth + 1)));
        return combine("($0 * $1)", a, b, a.bound * b.bound);
    }

    spelled reduction(const text& kept, int depth) {
        const text unused = without("ijk", kept);
        text reduced{some_index(unused)};
        const text kind = random.pick({"sum", "sum", "sum", "sum", "sum", "max_of", "min_of", "argmax", "any"});
        if (kept.empty() && kind != "argmax" && random.one_in(2)) reduced += some_index(without(unused, reduced));
        const spelled body = value(kept + reduced, depth - 1);
        const spelled result = reduce(kind, kept, reduced, body, !kept.empty() && random.one_in(8));
        // The extreme of nothing depends on the type, and an unsigned or bool result would change the arithmetic.
        if (kind == "max_of") return combine("@max($0, -9)", result, result, result.bound + 9);
        if (kind == "min_of") return combine("@min($0, 9)", result, result, result.bound + 9);
        return kind == "any" ? combine("@where($0, 1, 0)", result, result, 1) : result;
    }

    /// The shape of softmax and layer norm: a value, less its maximum, combined with its sum.
    spelled normalised(const text& indices, int depth) {
        const text along{some_index(indices)};
        const text kept = without(indices, along);
        const spelled x = within(1e3, value(indices, depth - 2));
        const spelled e = combine("@mod($0 - $1, 5)", x, reduce("max_of", kept, along, x), 4);
        const spelled total = reduce("sum", kept, along, e);
        return combine("($0 * 3 - $1)", e, total, total.bound + 12);
    }

    text main_type_, main_layout_;
    int reductions_ = 0;
};

} // namespace memlet::testing
