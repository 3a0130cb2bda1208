#pragma once

// A kernel may have a second plan, for extents that `guess_extents` has found likely. Its arguments choose.

#include <memlet/kernel/arguments.hpp>

#include <type_traits>

namespace memlet::detail {

template <class General> struct assuming_option {
    static constexpr void add_to(schedule& asked) {
        asked.likely = General::graph::value.asked.likely;
        asked.assumes_likely = true;
    }
};

template <class Source, class Schedule> struct plan_variant;

template <class Source, class... Options> struct plan_variant<Source, plan::types<Options...>> {
    using general = compiled<Source, plan::types<Options...>>;
    static constexpr auto likely = general::graph::value.asked.likely;
    using schedule = plan::types<Options..., assuming_option<general>>;

    /// The kernel may be known to fail for those extents, which the general plan then reports at the call.
    static constexpr bool exists = [] {
        if constexpr (likely.size == 0 || general::graph::value.asked.assumes_likely)
            return false;
        else
            return compiled<Source, schedule>::is_valid;
    }();

    template <class... Normalised> MEMLET_INLINE static bool suits(const Normalised&... arguments) {
        typename general::type::frame frame;
        int next = 0;
        (bind_argument(frame, next, arguments), ...);
        return [&frame]<int... N>(plan::ids<N...>) MEMLET_INLINE_LAMBDA {
            return ((frame.arrays[likely.items[N].array].extents[likely.items[N].axis] == likely.items[N].extent) &&
                    ...);
        }(plan::ids_below<likely.size>{});
    }
};

/// Calls `use` with the `std::type_identity` of the schedule whose plan suits the arguments.
template <class Source, class Schedule, class Use, class... Normalised>
MEMLET_INLINE auto with_variant_for(const Use& use, [[maybe_unused]] const Normalised&... arguments) {
    using variant = plan_variant<Source, Schedule>;
    if constexpr (variant::exists)
        if (variant::suits(arguments...)) return use(std::type_identity<typename variant::schedule>{});
    return use(std::type_identity<Schedule>{});
}

} // namespace memlet::detail
