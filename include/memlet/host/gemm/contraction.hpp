#pragma once

// Sends a contraction to a library where that can take it and would be the faster, and else to the engine.

#include <memlet/graph/schedule.hpp>
#include <memlet/host/gemm/engine.hpp>
#include <memlet/host/gemm/libraries.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// The library that an expansion names, or `void` if there is none for the ring.
template <class Ring, expansion Expanded>
using library_for =
    std::conditional_t<!Ring::scales || std::is_integral_v<typename Ring::result>, void,
                       std::conditional_t<Expanded == expansion::eigen, products::on_eigen,
                                          std::conditional_t<Expanded == expansion::engine, void, installed_blas>>>;

/// OpenBLAS packs both operands, which a thin product does not repay. The engine reads the long one where it lies.
inline bool is_thin(std::int64_t m, std::int64_t n, std::int64_t k) {
    const auto [narrow, wide] = std::minmax(m, n);
    // The widest vectors multiply so fast that OpenBLAS's copies, and its pass to clear C, show at larger sizes too.
    if (const std::int64_t least = std::min(narrow, k);
        vector_bytes == 64 && least >= 192 && least <= 640 && wide >= 1024)
        return true;
    if (narrow > 1 && wide <= 128 && k >= 8192) return true;
    if (narrow > 64 && narrow <= 256 && 2 * wide >= 3 * narrow && k >= 512) return true;
    return narrow <= 64 ? wide >= 512 && k >= 32 : narrow <= 256 && wide >= 8 * narrow && k >= 32 && k <= 512;
}

/// For OpenBLAS a scaled matrix must be copied, which only a large product repays. A scaled vector costs little,
/// though, and a tiny product or one with few results would leave the engine mostly idle.
template <class T> bool suits_engine(const gemm_call<T>& call) {
    if (!std::is_floating_point_v<T>) return false;
    const bool scales_matrix = (call.a_scale && call.m > 1) || (call.b_scale && call.n > 1);
    const double terms = static_cast<double>(call.m) * static_cast<double>(call.n) * static_cast<double>(call.k);
    return is_thin(call.m, call.n, call.k) || (scales_matrix && terms >= 1 << 16 && std::max(call.m, call.n) > 4 &&
                                               std::min({call.m, call.n, call.k}) <= 512);
}

/// Before their values are known, since they decide how much scratch memory a call needs.
template <class T> void expect_scales(gemm_call<T>& call, const engine::circumstances& given) {
    if (given.scales_a) call.a_scale = T{1};
    if (given.scales_b) call.b_scale = T{1};
}

template <class T> void set_factors(gemm_call<T>& call, const engine::operands<T>& data) {
    call.alpha = data.alpha, call.beta = data.beta;
    if constexpr (std::is_floating_point_v<T>) {
        if (call.a_scale) call.a_scale = static_cast<T>(data.a.scale);
        if (call.b_scale) call.b_scale = static_cast<T>(data.b.scale);
    }
}

/// A library that `IsPreferred` takes all that it can, even where it must copy.
template <class Ring, class Library, bool IsPreferred> class contraction {
    using T = typename Ring::result;

public:
    static std::int64_t scratch_bytes(const engine::shape& all, const engine::circumstances& given, int threads) {
        if constexpr (!std::is_void_v<Library>)
            if (const std::optional<gemm_call<T>> call = for_library(all, given)) return gemm_scratch_bytes(*call);
        return engine::scratch_bytes(all, given, threads);
    }

    static void run(const engine::shape& all, const engine::circumstances& given, const engine::operands<T>& data,
                    std::byte* scratch, int threads) {
        if constexpr (!std::is_void_v<Library>) {
            if (std::optional<gemm_call<T>> call = for_library(all, given)) {
                set_factors(*call, data);
                return engine::for_each_offset(all.batch, [&](const engine::offsets& at) {
                    call->a.data = reinterpret_cast<const T*>(data.a.data) + at.a;
                    call->b.data = reinterpret_cast<const T*>(data.b.data) + at.b;
                    call->c.data = data.c + at.c;
                    host::gemm<T, Library>(*call, scratch, threads);
                });
            }
        }
        engine::multiply<Ring>(all, given, data, scratch, threads);
    }

private:
    /// In multiply-adds. Threads do better by sharing out a batch of smaller ones.
    static constexpr double least_batched_product = 1 << 26;

    static std::optional<gemm_call<T>> for_library(const engine::shape& all, const engine::circumstances& given) {
        if (all.has_no_results || all.has_no_terms || all.m.size > 1 || all.n.size > 1 || all.k.size > 1) return {};
        const auto only = [](const engine::axes& group) { return group.size == 0 ? engine::axis{} : group[0]; };
        const engine::axis m = only(all.m);
        const engine::axis n = only(all.n);
        const engine::axis k = only(all.k);
        gemm_call<T> call{m.count,
                          n.count,
                          k.count,
                          T{},
                          {nullptr, m.strides.a, k.strides.a},
                          {nullptr, k.strides.b, n.strides.b},
                          T{},
                          {nullptr, m.strides.c, n.strides.c}};
        expect_scales(call, given);
        if constexpr (IsPreferred) return call;
        const double size = engine::points_of(all.m) * engine::points_of(all.n) * engine::points_of(all.k);
        const bool is_dense = products::is_dense(call.a, call.m, call.k, blas_size_limit) &&
                              products::is_dense(call.b, call.k, call.n, blas_size_limit) &&
                              products::is_dense(call.c, call.m, call.n, blas_size_limit);
        if (is_dense && !suits_engine(call) && (all.batch.size == 0 || size >= least_batched_product)) return call;
        return {};
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
