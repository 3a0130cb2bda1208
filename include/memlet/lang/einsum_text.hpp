#pragma once

// Reads the subscripts of an einsum, as NumPy does.

#include <memlet/lang/type_diagnostics.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/limits.hpp>

#include <string_view>

namespace memlet::detail {

/// One label for each axis. Those below `max_rank` are the axes of the ellipsis, aligned at its end; letters follow in
/// the order of ASCII.
using label_list = small_list<int, max_rank>;

constexpr bit_set set_of(const label_list& labels) {
    bit_set set = 0;
    for (const int label : labels) set |= bit(label);
    return set;
}

class einsum_text {
public:
    list<label_list> inputs;
    label_list output;
    type_diagnostic diagnosed = type_diagnostic::none;

    constexpr einsum_text(std::string_view text, const list<int>& ranks) : text_(text) {
        for (bool has_more = true; has_more && diagnosed == type_diagnostic::none; has_more = takes(',')) {
            const term given = read_term();
            if (inputs.size() < ranks.size())
                add_input(given, ranks[inputs.size()]);
            else
                fail(type_diagnostic::einsum_operand_count);
        }
        if (inputs.size() < ranks.size()) fail(type_diagnostic::einsum_operand_count);
        if (ranks.size() > max_operands) fail(type_diagnostic::einsum_too_large);
        if (!takes('-')) {
            add_to_output(once_ & ellipsis_labels);
            add_to_output(once_ & ~twice_ & ~ellipsis_labels);
            return;
        }
        if (!takes('>')) fail(type_diagnostic::einsum_arrow);
        read_output();
    }

private:
    static constexpr bit_set ellipsis_labels = first_bits(max_rank);

    struct term {
        list<int> letters;
        int ellipsis = -1; // how many letters stand before it
    };

    constexpr void fail(type_diagnostic found) { diagnosed = first_of(diagnosed, found); }

    constexpr char next() const { return at_ < text_.size() ? text_[at_] : '\0'; }
    constexpr bool takes(char wanted) { return next() == wanted && (++at_, true); }

    constexpr term read_term() {
        term read;
        while (at_ < text_.size() && next() != ',' && next() != '-') {
            const char letter = text_[at_++];
            if (letter == '.') {
                if (!takes('.') || !takes('.') || read.ellipsis >= 0) fail(type_diagnostic::einsum_dots);
                read.ellipsis = read.letters.size();
            } else if (letter >= 'A' && letter <= 'Z') {
                read.letters.push(max_rank + letter - 'A');
            } else if (letter >= 'a' && letter <= 'z') {
                read.letters.push(max_rank + 26 + letter - 'a');
            } else if (letter != ' ') {
                fail(letter == '>' ? type_diagnostic::einsum_arrow : type_diagnostic::einsum_not_a_letter);
            }
        }
        return read;
    }

    constexpr void add_input(const term& given, int rank) {
        const int spare = rank - given.letters.size();
        if (spare < 0) fail(type_diagnostic::einsum_too_many_letters);
        if (spare > 0 && given.ellipsis < 0) fail(type_diagnostic::einsum_too_few_letters);
        label_list labels;
        for (int n = 0; n <= given.letters.size() && diagnosed == type_diagnostic::none; ++n) {
            for (int label = max_rank - spare; label < max_rank && n == given.ellipsis; ++label) labels.push(label);
            if (n < given.letters.size()) labels.push(given.letters[n]);
        }
        for (const int label : labels) twice_ |= once_ & bit(label), once_ |= bit(label);
        inputs.push(labels);
    }

    constexpr void add_to_output(bit_set labels) {
        for (; labels != 0; labels &= labels - 1) {
            if (output.size == max_rank) return fail(type_diagnostic::einsum_too_large);
            output.push(lowest(labels));
        }
    }

    constexpr void read_output() {
        const term given = read_term();
        if (next() != '\0')
            fail(next() == ',' ? type_diagnostic::einsum_comma_in_output : type_diagnostic::einsum_arrow);
        if (given.ellipsis < 0 && (once_ & ellipsis_labels) != 0) fail(type_diagnostic::einsum_lost_ellipsis);
        for (int n = 0; n <= given.letters.size(); ++n) {
            if (n == given.ellipsis) add_to_output(once_ & ellipsis_labels);
            if (n == given.letters.size()) return;
            if (!has(once_, given.letters[n])) fail(type_diagnostic::einsum_unknown_output);
            if (has(set_of(output), given.letters[n])) fail(type_diagnostic::einsum_repeated_output);
            add_to_output(bit(given.letters[n]));
        }
    }

    std::string_view text_;
    std::size_t at_ = 0;
    bit_set once_ = 0, twice_ = 0; // the labels that the inputs have at least so often
};

} // namespace memlet::detail
