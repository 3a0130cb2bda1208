#pragma once

// Runs a routine for the interpreter, in the widest type of its kind. A loaded graph may say anything, so the arrays
// are first held against what the node's descriptor makes of its operands.

#include <memlet/data/storage.hpp>
#include <memlet/inspect/interpreted_routines.hpp>
#include <memlet/library/routine.hpp>
#include <memlet/numerical/call.hpp>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <vector>

namespace memlet::inline MEMLET_ISA::detail::numerical {

constexpr dtype widest_like(dtype type) {
    return type == dtype::uint64 ? type : ops::weak_form(std::max(kind_of(type), number_kind::integer)).type;
}

using shape = std::vector<std::int64_t>;

/// What a routine may be given, and the results that it then has. There are none if it may not.
struct routine_operands {
    std::vector<shape> arrays;
    std::vector<double> options;
};
using shape_rule = std::vector<shape> (*)(const routine_operands&);

class interpreted_arrays {
public:
    library::routine_call call;
    routine_operands given;
    dtype type;

    interpreted_arrays(const char* name, const std::vector<typed_array>& operands)
        : call{.name = name}, type(operands.empty() ? dtype::boolean : widest_like(operands[0].type)) {
        std::size_t numbers = 0;
        for (const typed_array& operand : operands) {
            if (operand.extents.empty()) {
                require(numbers < std::size(call.numbers));
                call.numbers[numbers] = converted(operand.elements.at(0), operand.type, dtype::float64).as<double>();
                if (numbers++ > 0) given.options.push_back(call.numbers[numbers - 1]);
                continue;
            }
            require(given.arrays.size() < std::size(call.operands) && widest_like(operand.type) == type);
            std::byte* next = describe(call.operands[given.arrays.size()], operand.extents, type);
            for (const any_number& element : operand.elements)
                std::memcpy(std::exchange(next, next + size_of(type)),
                            converted(element, operand.type, type).bytes.data(),
                            static_cast<std::size_t>(size_of(type)));
            given.arrays.push_back(operand.extents);
        }
    }

    static void require(bool holds) {
        if (!holds) throw std::logic_error("the arrays of a routine do not suit it");
    }

    void add_result(std::size_t which, const typed_array& result, dtype wanted) {
        require(widest_like(result.type) == wanted);
        describe(call.results[which], result.extents, wanted);
    }

    void take_result(std::size_t which, typed_array& result) const {
        const dtype held = widest_like(result.type);
        for (std::int64_t n = 0; n < call.results[which].size(); ++n) {
            any_number element;
            std::memcpy(element.bytes.data(),
                        static_cast<const std::byte*>(call.results[which].data) + (n * size_of(held)),
                        static_cast<std::size_t>(size_of(held)));
            result.elements.push_back(converted(element, held, result.type));
        }
    }

    std::byte* memory_for(std::int64_t bytes) { return memory_.emplace_back(bytes).get(); }

private:
    static any_number converted(const any_number& value, dtype from, dtype to) {
        return apply_operation_code(ops::code<ops::cast>, from, to, &value);
    }

    std::byte* describe(library::strided_array& array, const shape& extents, dtype held) {
        double size = 1;
        for (const std::int64_t extent : extents)
            require(extent >= 0), size *= static_cast<double>(std::max<std::int64_t>(extent, 1));
        require(size <= 0x1p28);
        array.rank = static_cast<int>(extents.size());
        std::ranges::copy(extents, array.extents);
        std::int64_t stride = 1;
        for (int axis = array.rank - 1; axis >= 0; stride *= array.extents[axis--]) array.strides[axis] = stride;
        return static_cast<std::byte*>(array.data = memory_for(stride * size_of(held)));
    }

    std::vector<heap_storage<std::byte>> memory_;
};

/// `Types` are those that the routine takes.
template <name_literal Name, shape_rule Rule, class... Types> struct interpreted {
    using node = user_node<Name>;
    static constexpr index_name spelling = spelled<Name>();

    static void run(std::vector<typed_array>& results, const std::vector<typed_array>& operands) {
        interpreted_arrays all(spelling.letters, operands);
        const std::vector<shape> wanted = Rule(all.given);
        all.require(((all.type == dtype_of<Types>) || ...) &&
                    std::ranges::equal(wanted, results, {}, {}, &typed_array::extents));
        for (std::size_t n = 0; n < results.size(); ++n) {
            if constexpr (requires { node::result_dtype(all.type, 0); })
                all.add_result(n, results[n], node::result_dtype(all.type, static_cast<int>(n)));
            else
                all.add_result(n, results[n], all.type);
        }
        ((all.type == dtype_of<Types> && all.call.has_results() ? run_in<Types>(all) : void()), ...);
        for (std::size_t n = 0; n < results.size(); ++n) all.take_result(n, results[n]);
    }

    static bool add() {
        static const routine_entry entry{spelling.letters, run, std::exchange(known_routines, &entry)};
        return true;
    }

private:
    template <class T> static void run_in(interpreted_arrays& all) {
        all.call.scratch = all.memory_for(node::routine::template scratch_bytes<T>(all.call));
        node::routine::template run<T>(all.call);
    }
};

} // namespace memlet::inline MEMLET_ISA::detail::numerical
