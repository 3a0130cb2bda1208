#pragma once

// What users specialise to add a scalar function or a library node. A graph holds only the name, which leads back here.

#include <memlet/ops/type_rules.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/name_literal.hpp>

#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {

/// Specialise it with a static `apply` from numbers to a number or a tuple of them, and use it as
/// `ml::call<Name>(...)`.
template <detail::name_literal Name> struct user_function {
    using unspecialised = void;
};

/// Specialise it with a static `extents`, `run` and perhaps `expand`, and use it as `ml::call<Name>(...)`.
template <detail::name_literal Name> struct user_node {
    using unspecialised = void;
};

namespace detail::ops {

template <class Function>
concept runs_on_device = requires { requires Function::on_device; };

/// Plans spell a name letter by letter, since nvcc takes no class as the template argument of a kernel.
template <char... Letters> struct user_code {
    static constexpr char name[sizeof...(Letters) + 1] = {Letters..., '\0'};
    using function = user_function<name_literal<sizeof...(Letters) + 1>(name)>;
    using node = user_node<name_literal<sizeof...(Letters) + 1>(name)>;
};

/// Of a user's function: its operands, and likewise its results.
inline constexpr int max_function_operands = 14;

/// What passes assume of any user's function. The first three are for one of a single type, by its arity less one.
inline constexpr description user_descriptions[] = {{"call", 1, rule::arithmetic, domain::all, 20},
                                                    {"call", 2, rule::arithmetic, domain::all, 20},
                                                    {"call", 3, rule::arithmetic, domain::all, 20},
                                                    {"operands", 2, rule::declared, domain::all, 0},
                                                    {"call", 1, rule::declared, domain::all, 20}};

template <class Code, int Arity> struct user_operation {
    /// Cheap enough to be inlined lane by lane, which lets the compiler vectorise it.
    static constexpr description about{"call", Arity, rule::arithmetic, domain::all, 10};

    MEMLET_EITHER_SIDE
    template <class T, class... Rest> MEMLET_HOST_DEVICE static T apply(T first, [[maybe_unused]] Rest... rest) {
#if defined(__CUDA_ARCH__)
        if constexpr (runs_on_device<typename Code::function>)
            return apply_on_device(first, rest...);
        else
            return first; // lowering has refused it
#else
        return Code::function::apply(first, rest...);
#endif
    }

private:
    /// From here, nvcc makes a call to a host function an error. From `apply` it would drop the call.
    template <class... T> MEMLET_DEVICE static auto apply_on_device(T... operands) {
        return Code::function::apply(operands...);
    }
};

template <class Returned>
concept several_results = requires { std::tuple_size<Returned>::value; };

/// One result of a function of any other signature.
template <class Code, int Which, bool IsRounded, class... Operands> struct user_result {
    using code = Code;
    static constexpr int which = Which;
    static constexpr bool is_rounded = IsRounded;
    using returned = std::remove_cvref_t<decltype(Code::function::apply(std::declval<Operands&>()...))>;
    static constexpr bool is_one_of_several = several_results<returned>;
    /// Costly functions of the same operands share a stage of the host's, and so one call.
    static constexpr description about{"call", 1, rule::declared, domain::all, is_one_of_several ? 20 : 10};

    /// All results.
    MEMLET_EITHER_SIDE
    template <class... T> MEMLET_HOST_DEVICE static auto apply([[maybe_unused]] T... operands) {
#if defined(__CUDA_ARCH__)
        if constexpr (runs_on_device<typename Code::function>)
            return apply_on_device(operands...);
        else
            return returned{}; // lowering has refused it
#else
        return Code::function::apply(operands...);
#endif
    }

    MEMLET_EITHER_SIDE
    template <class Returned> MEMLET_HOST_DEVICE static auto among(const Returned& all) {
        using std::get;
        return get<Which>(all);
    }

private:
    template <class... T> MEMLET_DEVICE static auto apply_on_device(T... operands) {
        return Code::function::apply(operands...);
    }
};

/// For rounding a value that is already there.
struct unchanged {
    static constexpr description about{"unchanged", 1, rule::choice, domain::all, 0};
    template <class T> MEMLET_HOST_DEVICE static constexpr T apply(T value) { return value; }
};

} // namespace detail::ops
} // namespace memlet::inline MEMLET_ISA
