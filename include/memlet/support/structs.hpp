#pragma once

// MEMLET_STRUCT, which makes the members of a user's struct known.

#include <memlet/support/config.hpp>

#include <boost/hana/accessors.hpp>
#include <boost/hana/adapt_struct.hpp>

#include <type_traits>

namespace memlet::detail {

/// Hana can take a struct apart, but cannot make another whose members have the same names and other types. Such a
/// struct is a mirror: a kernel gets one in the place of the original, so that `d.w` means what it does outside.
template <class Struct> struct mirror_of {};

template <class X>
concept declared_struct = requires { mirror_of<std::remove_cvref_t<X>>::exists; };

template <class X>
concept mirror_struct = requires { typename std::remove_cvref_t<X>::memlet_original; };

template <class Visitor, class... Members>
MEMLET_INLINE constexpr auto call_with(const Visitor& visitor, Members&&... members) {
    return visitor(static_cast<Members&&>(members)...);
}

} // namespace memlet::detail

/// Makes a struct a Boost.Hana `Struct` with these members, and so an argument of kernels. It stands at global scope,
/// and names the type without a leading `::`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define MEMLET_STRUCT(Type, ...)                                                                                       \
    BOOST_HANA_ADAPT_STRUCT(::Type, __VA_ARGS__);                                                                      \
    template <> struct memlet::detail::mirror_of<::Type> {                                                             \
        static constexpr bool exists = true;                                                                           \
        template <class memlet_struct MEMLET_FOR_EACH_NAME(MEMLET_MIRROR_PARAMETER, __VA_ARGS__)>                      \
        struct memlet_members {                                                                                        \
            using memlet_original = memlet_struct;                                                                     \
            MEMLET_FOR_EACH_NAME(MEMLET_MIRROR_MEMBER, __VA_ARGS__)                                                    \
        };                                                                                                             \
        template <class Mirror, class Visitor>                                                                         \
        MEMLET_INLINE static constexpr auto visit(Mirror&& mirror, const Visitor& visitor) {                           \
            return ::memlet::detail::call_with(visitor MEMLET_FOR_EACH_NAME(MEMLET_MIRROR_ACCESS, __VA_ARGS__));       \
        }                                                                                                              \
    }

#define MEMLET_MIRROR_PARAMETER(name) , class memlet_type_of##name
#define MEMLET_MIRROR_MEMBER(name) memlet_type_of##name name;
#define MEMLET_MIRROR_ACCESS(name) , static_cast<Mirror&&>(mirror).name
// NOLINTEND(bugprone-macro-parentheses)

// A macro cannot call itself, but each rescan finishes a call that was left open. These are enough for Hana's limit.
#define MEMLET_FOR_EACH_NAME(macro, ...) MEMLET_RESCAN_64(MEMLET_NEXT_NAME(macro, __VA_ARGS__))
#define MEMLET_NEXT_NAME(macro, name, ...) macro(name) __VA_OPT__(MEMLET_LEFT_OPEN MEMLET_PARENS(macro, __VA_ARGS__))
#define MEMLET_LEFT_OPEN() MEMLET_NEXT_NAME
#define MEMLET_PARENS ()
#define MEMLET_RESCAN_64(...) MEMLET_RESCAN_16(MEMLET_RESCAN_16(MEMLET_RESCAN_16(MEMLET_RESCAN_16(__VA_ARGS__))))
#define MEMLET_RESCAN_16(...) MEMLET_RESCAN_4(MEMLET_RESCAN_4(MEMLET_RESCAN_4(MEMLET_RESCAN_4(__VA_ARGS__))))
#define MEMLET_RESCAN_4(...) MEMLET_RESCAN(MEMLET_RESCAN(MEMLET_RESCAN(MEMLET_RESCAN(__VA_ARGS__))))
#define MEMLET_RESCAN(...) __VA_ARGS__
