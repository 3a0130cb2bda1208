// Random layers: convolutions by name, transposed or in index notation, on views and values, with epilogues, in loops
// and in place.

#include "dice.hpp"
#include "passes/random_program.hpp"

#include <memlet/lang/whole_arrays.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

using shape = std::vector<std::int64_t>;

class layer_maker {
public:
    explicit layer_maker(int seed) : random_(seed), code_(made_.code), dimensions_(random_.pick({1, 1, 2, 2, 3})) {
        type_ = random_.one_in(6) ? dtype::int64 : dtype::float64;
        code_.asked.convolved = random_.one_in(4) ? convolution::im2row : convolution::automatic;
        code_.asked.expanded = random_.one_in(12) ? expansion::maps : expansion::automatic;
        shape_ = {random_.pick({0, 1, 1, 2, 2}), random_.pick({1, 2, 2})};
        for (int axis = 0; axis < dimensions_; ++axis) shape_.push_back(random_.between(1, 6 - dimensions_));

        const int input = argument(shape_, true);
        const bool keeps_shape = random_.one_in(3);
        const bool is_in_loop = keeps_shape && random_.one_in(2);
        if (is_in_loop) code_.open_loop(code_.integer(0), code_.integer(2), code_.integer(1), ++line_);
        int value = code_.read(input);
        for (int layers = random_.pick({1, 1, 2}); layers > 0; --layers)
            value =
                epilogue(seed % 5 == 3 && !keeps_shape ? transposed(viewed(value)) : layer(viewed(value), keeps_shape));
        if (keeps_shape || random_.one_in(2)) {
            const int target = code_.read(keeps_shape ? input : argument(shape_, true));
            code_.assign(target, value, random_.pick({none, ops::code<ops::add>}), ++line_);
        } else {
            code_.define(storage::result, value, ++line_);
        }
        if (is_in_loop) code_.close_scope();
    }

    random_program finish() && {
        made_.inputs.push_back(std::move(arguments_));
        return std::move(made_);
    }

private:
    int argument(const shape& extents, bool is_written = false,
                 std::initializer_list<double> among = {-2, -1, 0, 1, 2}) {
        declaration entry{.traits = {.where = storage::argument, .type = type_, .extents = {}}, .writable = is_written};
        numbers& given = arguments_.emplace_back(extents);
        std::int64_t size = 1;
        for (const std::int64_t extent : extents)
            entry.traits.extents.push({random_.one_in(8) ? extent : none}), size *= extent;
        while (std::ssize(given.elements) < size) given.elements.push_back(random_.pick(among));
        entry.traits.unit_axis = random_.pick({none, entry.traits.rank() - 1, entry.traits.rank() > 1 ? 1 : 0});
        entry.traits.is_fixed = !is_written && random_.one_in(2);
        entry.traits.number = code_.arrays.size() + 1;
        return code_.arrays.push(entry);
    }

    int option(std::int64_t value) {
        if (!random_.one_in(3)) return code_.integer(value);
        arguments_.push_back({{}, {static_cast<double>(value)}});
        const array scalar{.where = storage::argument, .type = dtype::int64, .extents = {}, .by_value = true};
        return code_.read(code_.arrays.push({scalar, false}));
    }

    int viewed(int value) {
        if (random_.one_in(6)) value = code_.apply<ops::negate>(value);
        if (!random_.one_in(3)) return value;
        if (random_.one_in(3)) value = code_.extended(boundary::periodic, {{value}, 1});
        id_list selectors;
        for (int axis = 0; axis < dimensions_ + 1; ++axis) selectors.push(code_.selector(selection::whole, none));
        const int last = code_.apply<ops::add>(code_.axis_end(), code_.integer(-1));
        selectors.push(code_.selector(selection::slice, none, {{last, code_.integer(-1), code_.integer(-1)}, 3}));
        value = subscripted(code_, value, selectors);
        return random_.one_in(3) ? code_.apply<ops::abs>(value) : value;
    }

    int layer(int input, bool keeps_shape) {
        const bool by_name = random_.below(3) > 0;
        const std::int64_t groups = random_.one_in(3) ? shape_[1] : 1;
        shape filters{keeps_shape || (!by_name && groups > 1) ? shape_[1] : groups * random_.between(1, 2),
                      shape_[1] / groups};
        id_list operands{{input, none, code_.integer(0), option(groups)}, 4};
        for (std::size_t axis = 2; axis < shape_.size(); ++axis) {
            const int taps = random_.between(1, dimensions_ == 1 ? 3 : 2);
            const int dilation = random_.between(1, 2);
            const int span = (dilation * (taps - 1)) + 1;
            const int stride = keeps_shape ? 1 : random_.between(1, 2);
            const int pad = random_.below(keeps_shape ? span : 2);
            const std::int64_t pad_end =
                keeps_shape ? span - 1 - pad : std::max<std::int64_t>(random_.below(2), span - pad - shape_[axis]);
            filters.push_back(taps);
            shape_[axis] = ((shape_[axis] + pad + pad_end - span) / stride) + 1;
            operands.push(code_.conv_axis({{option(stride), option(pad), option(pad_end), option(dilation)}, 4}));
        }
        shape_[1] = filters[0];
        operands[1] = code_.read(argument(filters));
        if (!by_name) return in_index_notation(operands, groups > 1);
        if (random_.one_in(2)) operands[2] = code_.read(argument({filters[0]}));
        return code_.conv(type_, operands);
    }

    int transposed(int input) {
        const std::int64_t groups = shape_[1] % 2 == 0 && random_.one_in(2) ? 2 : 1;
        shape filters{shape_[1], random_.between(1, 2)};
        id_list operands{{input, none, code_.integer(0), option(groups)}, 4};
        for (std::size_t axis = 2; axis < shape_.size(); ++axis) {
            const int taps = random_.between(1, 5 - dimensions_);
            const int dilation = random_.between(1, dimensions_ < 3 ? 2 : 1);
            const int stride = random_.between(1, dimensions_ == 1 ? 3 : 2);
            const int output_pad = random_.below(stride);
            const std::int64_t whole = ((shape_[axis] - 1) * stride) + (dilation * (taps - 1)) + 1 + output_pad;
            const std::int64_t pad = std::min<std::int64_t>(random_.below(4), whole - 1);
            const std::int64_t pad_end = std::min<std::int64_t>(random_.below(4), whole - 1 - pad);
            filters.push_back(taps);
            shape_[axis] = whole - pad - pad_end;
            operands.push(code_.conv_axis(
                {{option(stride), option(pad), option(pad_end), option(dilation), option(output_pad)}, 5}));
        }
        shape_[1] = groups * filters[1];
        operands[1] = code_.read(argument(filters));
        if (random_.one_in(2)) operands[2] = code_.read(argument({shape_[1]}));
        return code_.conv(type_, operands, true);
    }

    int in_index_notation(const id_list& operands, bool is_depthwise) {
        id_list outer;
        for (int axis = 0; axis < dimensions_ + 2; ++axis)
            outer.push(code_.ranged(code_.hidden_index(axis), code_.integer(0),
                                    option(shape_[static_cast<std::size_t>(axis)]), code_.integer(1)));
        id_list summed{{code_.hidden_index(5)}, 1};
        id_list in_x{{outer[0], is_depthwise ? code_.apply<ops::add>(outer[1], summed[0]) : summed[0]}, 2};
        id_list in_w{{outer[1], summed[0]}, 2};
        for (int axis = 0; axis < dimensions_; ++axis) {
            const id_list options = code_[operands[4 + axis]].operands;
            summed.push(code_.hidden_index(6 + axis));
            in_w.push(summed[axis + 1]);
            const int position = code_.apply<ops::add>(code_.apply<ops::multiply>(options[0], outer[2 + axis]),
                                                       code_.apply<ops::multiply>(options[3], summed[axis + 1]));
            in_x.push(code_.apply<ops::subtract>(position, options[1]));
        }
        const int padded =
            code_.extended(boundary::padded, {{operands[0], code_.integer(random_.one_in(8) ? 1 : 0)}, 2});
        const int term = code_.apply<ops::multiply>(code_.element(padded, in_x), code_.element(operands[1], in_w));
        return code_.map(code_.reduce(reduction::sum, term, summed), outer);
    }

    int for_each_filter(std::initializer_list<double> among) {
        id_list selectors{{code_.selector(selection::whole, 0)}, 1};
        for (int axis = 0; axis < dimensions_; ++axis)
            selectors.push(code_.selector(selection::stretch, none, {{code_.integer(1)}, 1}));
        return code_.view(code_.read(argument({shape_[1]}, false, among)), selectors);
    }

    /// Roots of powers of four keep all results exact.
    int epilogue(int value) {
        if (type_ == dtype::float64 && random_.one_in(2)) {
            value = code_.apply<ops::subtract>(value, for_each_filter({-1, 0, 3}));
            if (random_.one_in(2)) value = code_.apply<ops::multiply>(for_each_filter({-1, 2}), value);
            value = code_.apply<ops::divide>(value, code_.apply<ops::sqrt>(for_each_filter({1, 4, 16})));
            if (random_.one_in(2)) value = code_.apply<ops::multiply>(value, for_each_filter({-1, 2}));
        }
        if (random_.one_in(3)) value = code_.apply<ops::add>(value, code_.read(argument(shape_)));
        return random_.one_in(2) ? code_.apply<ops::max>(value, code_.integer(0)) : value;
    }

    dice random_;
    random_program made_;
    program& code_;
    int dimensions_;
    dtype type_ = dtype::float64;
    shape shape_; // of the value at hand
    std::vector<numbers> arguments_;
    int line_ = 0;
};

} // namespace

random_program make_random_convolutions(int seed) { return layer_maker(seed).finish(); }

} // namespace memlet::testing
