#pragma once

// One run of a loaded graph: checks the caller's arrays against it, and copies them to the interpreter and back.

#include <memlet/inspect/interpreter.hpp>
#include <memlet/inspect/subject.hpp>
#include <memlet/kernel/arguments.hpp>
#include <memlet/plan/messages.hpp>
#include <memlet/runtime/aliasing.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <forward_list>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace memlet::detail {

template <class Result> struct tensor_for;
template <number T> struct tensor_for<T> : tensor_for<tensor<T, 0>> {};
template <class T, std::size_t Rank> struct tensor_for<tensor<T, Rank>> {
    using type = tensor<T, Rank>;
    static constexpr dtype element = dtype_of<T>;
    static constexpr int rank = Rank;
};

template <class Result>
concept graph_result = requires { typename tensor_for<Result>::type; };

class interpreted_call {
public:
    explicit interpreted_call(const graph& g) : g_(g) {}

    template <class... Results, class... Normalised> auto run(const Normalised&... arguments) {
        (add(arguments), ...);
        check_arguments();
        check_results({{tensor_for<Results>::element, tensor_for<Results>::rank}...});
        interpret();
        std::tuple<Results...> results{next_result<Results>()...};
        write_back();
        if constexpr (sizeof...(Results) == 1)
            return std::move(std::get<0>(results));
        else if constexpr (sizeof...(Results) > 1)
            return results;
    }

private:
    struct given_array {
        footprint memory;
        dtype type;
        bool is_const;
    };

    template <class T, std::size_t Rank, layout Layout, class Shape>
    void add_view(const array_view<T, Rank, Layout, Shape>& view) {
        given_array& entry =
            given_.emplace_back(given_array{{view.data(), sizeof(T), Rank, {}, {}}, dtype_of<T>, std::is_const_v<T>});
        for (std::size_t axis = 0; axis != Rank; ++axis)
            entry.memory.extents[axis] = view.extent(axis), entry.memory.strides[axis] = view.stride(axis);
    }

    /// An integer of any type serves if the graph's type holds its value.
    template <number T> void add_number(const T& given) {
        given_array entry{{&given, sizeof(given), 0, {}, {}}, dtype_of<T>, true};
        if constexpr (kind_of(dtype_of<T>) == number_kind::integer) {
            const int id = static_cast<int>(given_.size());
            const dtype wanted = id < g_.arrays.size() ? g_.arrays[id].type : dtype::int64;
            if ((wanted == dtype::int64 && std::in_range<std::int64_t>(given)) ||
                (wanted == dtype::uint64 && std::in_range<std::uint64_t>(given)))
                entry = {{&integers_.emplace_front(static_cast<std::int64_t>(given)), 8, 0, {}, {}}, wanted, true};
        }
        given_.push_back(entry);
    }

    template <class Normalised> void add(const Normalised& argument) {
        static_assert(!is_integral_constant<Normalised>, "a std::integral_constant is part of the graph; leave it out");
        if constexpr (number<Normalised>)
            add_number(argument);
        else if constexpr (array_like<Normalised>)
            add_view(as_view(argument));
        else if constexpr (is_callable_argument<Normalised>)
            throw error("only compiled code can call a callable argument");
        else if constexpr (is_fixed<Normalised>)
            add(argument.held);
        else
            visit_members(argument, [this](const auto&... member) { (this->add(member), ...); });
    }

    static std::string kind_text(dtype type, int rank) {
        return std::string(name_of(type)) + " of rank " + std::to_string(rank);
    }

    void check_arguments() const {
        const auto expected = static_cast<std::size_t>(std::ranges::count(g_.arrays, storage::argument, &array::where));
        if (expected != given_.size())
            throw error("the graph takes " + std::to_string(expected) + " arrays and scalars, not " +
                        std::to_string(given_.size()));
        std::vector<runtime::labelled_footprint> all;
        for (const given_array& entry : given_) {
            const array& wanted = g_.arrays[static_cast<int>(all.size())];
            all.push_back({entry.memory, {wanted.number, wanted.member}, wanted.written});
            const std::string name = plan::name_of_array(all.back().label, &numbered_arguments).text();
            if (entry.type != wanted.type || entry.memory.rank != wanted.rank())
                throw error(name + " must be " + kind_text(wanted.type, wanted.rank()) + ", not " +
                            kind_text(entry.type, entry.memory.rank));
            if (wanted.written && entry.is_const) throw error(name + " is written, but is const or a temporary");
            for (int axis = 0; axis < wanted.rank(); ++axis)
                if (wanted.extents[axis].is_constant() && !wanted.extents[axis].is(entry.memory.extents[axis]))
                    throw error("axis " + std::to_string(axis) + " of " + name + " must have the extent " +
                                std::to_string(wanted.extents[axis].constant));
        }
        runtime::refuse_colliding_writes(all.data(), static_cast<int>(all.size()), &numbered_arguments);
    }

    void check_results(const std::vector<std::pair<dtype, int>>& asked) {
        std::vector<std::pair<dtype, int>> returned;
        std::string text;
        for (int id = 0; id < g_.arrays.size(); ++id) {
            if (g_.arrays[id].where != storage::result) continue;
            result_ids_.push_back(static_cast<std::size_t>(id));
            returned.emplace_back(g_.arrays[id].type, g_.arrays[id].rank());
            append(text, ", ", kind_text(returned.back().first, returned.back().second));
        }
        if (asked != returned)
            throw error("the template arguments of run must name what the graph returns: " +
                        (text.empty() ? "nothing" : text));
    }

    /// In row-major order.
    template <class Visitor>
    static void for_each_element(const footprint& memory, const std::byte* first, int axis, const Visitor& visit) {
        if (axis == memory.rank) return visit(first);
        for (std::int64_t n = 0; n < memory.extents[axis]; ++n)
            for_each_element(memory, first + (n * memory.strides[axis] * memory.element_bytes), axis + 1, visit);
    }

    template <class Visitor> static void for_each_element(const footprint& memory, const Visitor& visit) {
        if (!has_no_elements(memory)) for_each_element(memory, static_cast<const std::byte*>(memory.data), 0, visit);
    }

    void interpret() {
        std::vector<interpreted_array> inputs;
        for (const given_array& entry : given_) {
            interpreted_array& copy = inputs.emplace_back();
            copy.extents.assign(entry.memory.extents, entry.memory.extents + entry.memory.rank);
            // A stride of 0 makes a huge array of little memory.
            double size = 1;
            for (const std::int64_t extent : copy.extents) size *= static_cast<double>(extent);
            if (size > 0x1p28) throw error("the interpreter holds at most 2^28 elements in an array");
            for_each_element(entry.memory, [&](const std::byte* element) {
                std::memcpy(copy.elements.emplace_back().bytes.data(), element,
                            static_cast<std::size_t>(size_of(entry.type)));
            });
        }
        try {
            outputs_ = interpreter(g_, std::move(inputs)).arrays;
        } catch (const check_failure& failure) {
            const auto [value, low, high, first, second] = failure.found;
            plan::refuse(plan::label_of(g_.arrays, failure.site), {value, low, high, first, second},
                         &numbered_arguments);
        } catch (const std::logic_error& violation) {
            throw error(std::string("the graph cannot be run: ") + violation.what());
        }
    }

    template <class Result> Result next_result() {
        const interpreted_array& output = outputs_[result_ids_[results_taken_++]];
        if constexpr (number<Result>) {
            return output.elements[0].as<Result>();
        } else {
            std::array<std::int64_t, tensor_for<Result>::rank> extents{};
            std::ranges::copy(output.extents, extents.begin());
            Result result(extents);
            using T = std::remove_reference_t<decltype(*result.data())>;
            std::ranges::transform(output.elements, result.data(), &any_number::as<T>);
            return result;
        }
    }

    void write_back() const {
        for (std::size_t id = 0; id < given_.size(); ++id) {
            if (!g_.arrays[static_cast<int>(id)].written) continue;
            const any_number* next = outputs_[id].elements.data();
            for_each_element(given_[id].memory, [&](const std::byte* element) {
                // It is not const: `check_arguments` has seen to that.
                std::memcpy(const_cast<std::byte*>(element), (next++)->bytes.data(),
                            static_cast<std::size_t>(size_of(given_[id].type)));
            });
        }
    }

    const graph& g_;
    std::vector<given_array> given_;
    std::forward_list<std::int64_t> integers_; // which some of those point to
    std::vector<std::size_t> result_ids_;
    std::size_t results_taken_ = 0;
    std::vector<interpreted_array> outputs_;
};

} // namespace memlet::detail
