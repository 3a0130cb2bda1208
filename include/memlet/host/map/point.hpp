#pragma once

// A map with plain writes at one point.

#include <memlet/host/map/lanes.hpp>
#include <memlet/plan/evaluate.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class... Instructions> constexpr bool has_further_writes(plan::tasklet<Instructions...> /*body*/) {
    return std::max({(array_written_by<Instructions> != none)...});
}

/// Finds all addresses first. After a store, a compiler would have to load and check each subscript again.
template <class Frame, class... Instructions> class addressing_machine : public plan::scalar_machine<Frame> {
public:
    MEMLET_INLINE addressing_machine(const Frame& frame, const std::int64_t* point)
        : plan::scalar_machine<Frame>{frame, point}, addresses_{address_of(Instructions{})...} {}

    using plan::scalar_machine<Frame>::fetch;

    template <std::size_t At, class Memlet> MEMLET_INLINE auto fetch(plan::read<Memlet> /*instruction*/) const {
        return plan::load_element<typename Memlet::type>(addresses_[At]);
    }

    template <std::size_t At, class Memlet>
    MEMLET_INLINE void store(Memlet /*target*/, typename Memlet::type value) const {
        plan::store_element(addresses_[At], value);
    }

private:
    template <class Instruction> MEMLET_INLINE static void* address_of(Instruction /*instruction*/) { return nullptr; }
    template <class Memlet> MEMLET_INLINE void* address_of(plan::read<Memlet> /*instruction*/) const {
        return Memlet::address(this->frame, this->point);
    }
    template <class Memlet, int Operand>
    MEMLET_INLINE void* address_of(plan::write<Memlet, Operand> /*instruction*/) const {
        return Memlet::address(this->frame, this->point);
    }

    void* addresses_[sizeof...(Instructions)];
};

template <class Map, class... Instructions, class Frame>
MEMLET_INLINE void run_point(plan::tasklet<Instructions...> body, const Frame& frame, const std::int64_t* point) {
    using evaluator = plan::evaluator<decltype(body)>;
    auto* const target = Map::target::address(frame, point);
    if constexpr (has_further_writes(decltype(body){})) {
        typename evaluator::scalars values;
        evaluator::template run<plan::every_instruction>(values,
                                                         addressing_machine<Frame, Instructions...>(frame, point));
        if constexpr (!writes_in_tasklet<Map>)
            plan::store_element(target, plan::get<sizeof...(Instructions) - 1>(values));
    } else {
        plan::store_element(target, evaluator::result_at(frame, point));
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA
