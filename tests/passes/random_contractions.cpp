// Random sums of products: einsums, chains of layers with work on their rows between them, and other semirings.

#include "dice.hpp"
#include "passes/random_program.hpp"

#include <memlet/lang/einsum.hpp>

#include <string>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

constexpr int letter_count = 5;

class contraction_maker {
public:
    explicit contraction_maker(int seed) : random_(seed), code_(made_.code) {
        type_ = random_.pick({dtype::float64, dtype::float64, dtype::int64});
        for (int& extent : known_) extent = random_.one_in(4) ? random_.between(2, 4) : none;
        const bool is_in_loop = random_.one_in(6);
        std::string letters = some_letters(random_.between(2, 3));
        int value = argument(letters);
        if (is_in_loop) code_.open_loop(code_.integer(0), code_.integer(2), code_.integer(1), ++line_);
        if (is_in_loop) value = code_.read(0);
        for (int left = random_.between(1, 3); left > 0; --left) {
            if (random_.one_in(3)) value = on_rows(value, letters);
            value = random_.one_in(6) ? semiring_product(value, letters) : einsum(value, letters);
            if (random_.one_in(5)) value = code_.apply<ops::multiply>(code_.integer(-2), value);
            if (random_.one_in(3)) value = activated(value, letters);
        }
        if (random_.one_in(4)) value = weighted_twice(value, letters);
        if (random_.one_in(2)) value = on_rows(value, letters);
        if (is_in_loop || random_.one_in(2))
            code_.assign(argument(letters, true), value, random_.pick({none, ops::code<ops::add>}), ++line_);
        else
            code_.define(storage::result, value, ++line_);
        if (is_in_loop) code_.close_scope();
    }

    random_program finish() && {
        for (const int least : {2, 0}) {
            int extents[letter_count];
            for (int n = 0; n < letter_count; ++n)
                extents[n] = known_[n] == none ? random_.between(least, 3) : known_[n];
            std::vector<numbers>& arguments = made_.inputs.emplace_back();
            for (const std::string& letters : shapes_) {
                numbers& argument = arguments.emplace_back();
                int size = 1;
                for (const char letter : letters)
                    size *= static_cast<int>(argument.extents.emplace_back(extents[letter - 'a']));
                for (; size > 0; --size) argument.elements.push_back(random_.between(-2, 2));
            }
        }
        return std::move(made_);
    }

private:
    char some_letter() { return static_cast<char>('a' + random_.below(letter_count)); }

    std::string some_letters(int count, std::string letters = "") {
        while (std::ssize(letters) < count)
            if (const char letter = some_letter(); letters.find(letter) == std::string::npos) letters += letter;
        return letters;
    }

    int argument(const std::string& letters, bool is_written = false) {
        declaration entry{
            {.where = storage::argument, .type = type_, .extents = {}, .number = code_.arrays.size() + 1}};
        if (!is_written && random_.one_in(8)) entry.traits.type = dtype::int8;
        for (const char letter : letters) entry.traits.extents.push({known_[letter - 'a']});
        entry.traits.unit_axis =
            letters.empty() ? none : random_.pick({none, 0, entry.traits.rank() - 1, entry.traits.rank() - 1});
        entry.traits.is_fixed = !is_written && random_.one_in(3);
        shapes_.push_back(letters);
        return code_.read(code_.arrays.push(entry));
    }

    id_list indices(const std::string& letters) {
        id_list ids;
        for (const char letter : letters) ids.push(code_.index({{letter}, 1}));
        return ids;
    }

    /// Mostly a layer, which replaces the last letter by another.
    int einsum(int first, std::string& letters) {
        std::string text = letters;
        list<int> ranks;
        list<int> operands;
        const auto add = [&](int operand) { operands.push(operand), ranks.push(code_[operand].rank); };
        add(first);
        if (!letters.empty() && letters.size() < 4 && !random_.one_in(3)) {
            const char next = some_letters(static_cast<int>(letters.size()) + 1, letters).back();
            const std::string weights =
                random_.one_in(2) ? std::string{letters.back(), next} : std::string{next, letters.back()};
            text += "," + weights;
            add(argument(weights));
            letters.back() = next;
        } else {
            for (int left = random_.between(1, 3); left > 0; --left) {
                std::string own = some_letters(random_.between(0, 3));
                if (!own.empty() && random_.one_in(10)) own += own[0];
                text += "," + own;
                add(argument(own));
            }
            letters = some_letters(random_.between(1, 3));
            std::erase_if(letters, [&](char letter) { return text.find(letter) == std::string::npos; });
        }
        text += "->" + letters;
        const einsum_text read(text, ranks);
        return einsum_writer(code_, read, operands).write();
    }

    /// Bounded, so that an empty minimum cannot overflow or make NaN further on.
    int bounded(int value) {
        return code_.apply<ops::min>(code_.apply<ops::max>(value, code_.integer(-9)), code_.integer(9));
    }

    int semiring_product(int first, std::string& letters) {
        if (letters.empty()) return first;
        const std::string weights{letters.back(), some_letters(static_cast<int>(letters.size()) + 1, letters).back()};
        const id_list pair{{code_.element(first, indices(letters)), code_.element(argument(weights), indices(weights))},
                           2};
        const int term =
            code_.apply(random_.pick({ops::code<ops::add>, ops::code<ops::multiply>, ops::code<ops::max>}), pair);
        const int joined =
            code_.reduce(random_.pick({reduction::min, reduction::max, reduction::sum}), term, indices({weights[0]}));
        letters.back() = weights[1];
        return code_.map(bounded(joined), indices(letters));
    }

    /// Sums the first axis with two weights, which stand on either side of the value.
    int weighted_twice(int value, std::string& letters) {
        if (letters.size() < 2) return value;
        const std::string summed{letters[0]};
        const int first = code_.element(argument(summed), indices(summed));
        const int second = code_.element(argument(summed), indices(summed));
        const int term = code_.apply<ops::multiply>(first, code_.element(value, indices(letters)));
        letters.erase(0, 1);
        return code_.map(code_.reduce(reduction::sum, code_.apply<ops::multiply>(term, second), indices(summed)),
                         indices(letters));
    }

    /// A bias along any one axis, a relu, or both.
    int activated(int value, const std::string& letters) {
        if (letters.empty()) return value;
        const std::string along{letters[random_.below(static_cast<int>(letters.size()))]};
        const int parts = random_.between(1, 3);
        int element = code_.element(value, indices(letters));
        if (parts != 1) element = code_.apply<ops::add>(element, code_.element(argument(along), indices(along)));
        return code_.map(parts == 2 ? element : code_.apply<ops::relu>(element), indices(letters));
    }

    int on_rows(int value, const std::string& letters) {
        if (letters.empty()) return value;
        const std::string last{letters.back()};
        const int element = code_.element(value, indices(letters));
        const int other =
            random_.one_in(2)
                ? code_.element(argument(last), indices(last))
                : code_.reduce(reduction::sum, element, indices({letters[random_.one_in(4) ? 0 : letters.size() - 1]}));
        return code_.map(bounded(code_.apply<ops::subtract>(element, other)), indices(letters));
    }

    dice random_;
    random_program made_;
    program& code_;
    dtype type_;
    int known_[letter_count]{};
    std::vector<std::string> shapes_; // of the arguments
    int line_ = 0;
};

} // namespace

random_program make_random_contractions(int seed) { return contraction_maker(seed).finish(); }

} // namespace memlet::testing
