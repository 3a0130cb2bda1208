#pragma once

// What users specialise to add a scalar function or a library node. A graph holds only the name, which leads back here.

#include <memlet/ops/type_rules.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/name_literal.hpp>

namespace memlet::inline MEMLET_ISA {

/// Specialise it with a static `apply` of one to three numbers, and use it as `ml::call<Name>(...)`.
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

/// What passes assume of any user's function, by its arity less one.
inline constexpr description user_descriptions[] = {{"call", 1, rule::arithmetic, domain::all, 20},
                                                    {"call", 2, rule::arithmetic, domain::all, 20},
                                                    {"call", 3, rule::arithmetic, domain::all, 20}};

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

} // namespace detail::ops
} // namespace memlet::inline MEMLET_ISA
