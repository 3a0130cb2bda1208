#pragma once

// Numbers and operations whose types are known only at run time.

#include <memlet/ops/registry.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/eigen.hpp>
#include <memlet/support/error.hpp>

#include <array>
#include <cstddef>
#include <cstring>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace memlet::detail {

/// One number of any element type.
struct any_number {
    std::array<std::byte, 16> bytes{};

    template <number T> static any_number of(T value) {
        any_number result;
        std::memcpy(result.bytes.data(), static_cast<const void*>(&value), sizeof(T));
        return result;
    }

    template <number T> T as() const {
        T value;
        std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof(T));
        return value;
    }
};

template <class Op, class T> any_number apply_in(const any_number* operands) {
    constexpr ops::typed types[] = {{dtype_of<T>, false}, {dtype_of<T>, false}, {dtype_of<T>, false}};
    constexpr dtype computed = ops::signature_of(Op::about.typing, types, Op::about.arity).computed;
    if constexpr (computed != dtype_of<T> || !ops::covers(Op::about.defined, computed))
        throw std::logic_error("an operation has operands of the wrong type");
    else if constexpr (Op::about.typing == ops::rule::selection)
        return operands[operands[0].as<bool>() ? 1 : 2];
    else if constexpr (Op::about.arity == 1)
        return any_number::of(Op::apply(operands[0].as<T>()));
    else if constexpr (Op::about.arity == 2)
        return any_number::of(Op::apply(operands[0].as<T>(), operands[1].as<T>()));
    else
        return any_number::of(Op::apply(operands[0].as<T>(), operands[1].as<T>(), operands[2].as<T>()));
}

/// `computed` is the type of the last operand.
inline any_number apply_operation_code(int code, dtype computed, dtype result, const any_number* operands) {
    if (ops::is_user_function(code)) throw error("only compiled code can run an ml::user_function");
    any_number value;
    if (constexpr int cast = ops::code<ops::cast>;
        ops::is_narrow_lane(computed) && code != cast && ops::about(code).typing != ops::rule::selection) {
        any_number wide[3];
        for (int n = 0; n < ops::about(code).arity; ++n)
            wide[n] = apply_operation_code(cast, computed, dtype::int32, operands + n);
        value = apply_operation_code(code, dtype::int32, result, wide);
        return result == computed ? apply_operation_code(cast, dtype::int32, result, &value) : value;
    }
    visit_dtype(computed, [&]<class T>(std::type_identity<T>) {
        if (code == ops::code<ops::cast>) {
            visit_dtype(result, [&]<class To>(std::type_identity<To>) {
                value = any_number::of(ops::convert<To>(operands[0].as<T>()));
            });
            return;
        }
        [&]<int... Code>(std::integer_sequence<int, Code...>) {
            constexpr any_number (*table[])(const any_number*) = {apply_in<ops::operation_with<Code + 1>, T>...};
            value = table[code - 1](operands);
        }(std::make_integer_sequence<int, ops::registry::size - 1>{});
    });
    return value;
}

} // namespace memlet::detail
