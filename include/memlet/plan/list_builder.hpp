#pragma once

// Makes a list of types from those entries of a frozen graph that a filter accepts.

#include <memlet/plan/affine_types.hpp>
#include <memlet/plan/types.hpp>

namespace memlet::detail::plan {

template <class Filter> struct wanted_ids {
    static constexpr auto value = [] {
        small_list<int, Filter::count + 1> chosen;
        for (int id = 0; id < Filter::count; ++id)
            if (Filter::wanted(id)) chosen.push(id);
        return chosen;
    }();
};

/// `types<Builder<G, id>::type...>` for each id that `Filter::wanted` accepts.
template <class G, template <class, int> class Builder, class Filter, class = ids_below<wanted_ids<Filter>::value.size>>
struct list_builder;
template <class G, template <class, int> class Builder, class Filter, int... N>
struct list_builder<G, Builder, Filter, ids<N...>> {
    using type = types<typename Builder<G, wanted_ids<Filter>::value.items[N]>::type...>;
};

template <int Count> struct all_below {
    static constexpr int count = Count;
    static constexpr bool wanted(int /*id*/) { return true; }
};

} // namespace memlet::detail::plan
