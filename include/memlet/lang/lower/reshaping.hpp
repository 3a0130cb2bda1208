#pragma once

// Where the elements of a reshaped array lie in the original. Leading and trailing axes that keep their extents stay as
// they are, and those between them meet in one flat axis.

#include <memlet/lang/lower/shapes.hpp>

namespace memlet::detail {

class reshaping {
public:
    constexpr reshaping(lowering_context& context, const array_shape& before, const array_shape& after) {
        const auto stays = [&](int old_axis, int new_axis) {
            return leading_ + trailing_ + 1 < before.size() && leading_ + trailing_ + 1 < after.size() &&
                   context.canonical(before[old_axis].extent) == context.canonical(after[new_axis].extent);
        };
        while (stays(leading_, leading_)) ++leading_;
        while (stays(before.size() - 1 - trailing_, after.size() - 1 - trailing_)) ++trailing_;
        for (int axis = leading_; axis < before.size() - trailing_; ++axis)
            merged_ += before[axis].extent.is(1) ? 0 : 1;
    }

    /// Whether several axes of the original become one, which its strides may not allow.
    constexpr bool merges() const { return merged_ > 1; }

    /// `position` is in an array with these `extents`, before or after.
    constexpr coordinates flattened(algebra& symbols, const coordinates& extents, const coordinates& position) const {
        affine offset, stride{1};
        for (int axis = extents.size - trailing_ - 1; axis >= leading_; --axis) {
            offset = symbols.add(offset, symbols.multiply(stride, position[axis]));
            if (axis > leading_) stride = symbols.multiply(stride, extents[axis]);
        }
        return with_middle(position, {{offset}, 1});
    }

    constexpr coordinates flat_extents(algebra& symbols, const coordinates& extents) const {
        affine size{1};
        for (int axis = extents.size - trailing_ - 1; axis >= leading_; --axis)
            size = symbols.multiply(size, extents[axis]);
        return with_middle(extents, {{size}, 1});
    }

    /// The reverse of `flattened`.
    constexpr coordinates unflattened(algebra& symbols, const coordinates& extents, const coordinates& flat) const {
        coordinates digits{{}, extents.size - leading_ - trailing_};
        affine rest = flat[leading_];
        int left = merged_;
        for (int n = digits.size - 1; n >= 0; --n) {
            const affine extent = extents[leading_ + n];
            if (extent.is(1)) continue;
            digits[n] = --left <= 0 ? rest : symbols.apply(atom_kind::mod, rest, extent);
            if (left > 0) rest = symbols.floor_div(rest, extent);
        }
        return with_middle(flat, digits);
    }

private:
    constexpr coordinates with_middle(const coordinates& outer, const coordinates& middle) const {
        coordinates all;
        for (int axis = 0; axis < leading_; ++axis) all.push(outer[axis]);
        for (const affine& entry : middle) all.push(entry);
        for (int axis = outer.size - trailing_; axis < outer.size; ++axis) all.push(outer[axis]);
        return all;
    }

    int leading_ = 0, trailing_ = 0, merged_ = 0;
};

} // namespace memlet::detail
