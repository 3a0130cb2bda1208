#pragma once

// Convolution of floats or doubles with any strides: chooses a method by the shape, and runs it. It knows no graph.

#include <memlet/graph/schedule.hpp>
#include <memlet/host/conv/blocks.hpp>
#include <memlet/host/conv/depthwise.hpp>
#include <memlet/host/conv/implicit_gemm.hpp>
#include <memlet/host/conv/long_windows.hpp>
#include <memlet/host/conv/planar.hpp>
#include <memlet/host/conv/winograd.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

/// The first three need all filters packed first.
enum class method : std::uint8_t {
    implicit_gemm,
    small_winograd,
    large_winograd,
    packing_gemm,
    depthwise,
    planar,
    long_windows
};

/// What the choice must know beside the shape.
struct circumstances {
    convolution asked = convolution::automatic;
    bool is_packed = false; // ahead of the call
    bool converts_w = false;
    bool y_has_adjacent_filters = false;
};

constexpr bool leaves_choice(convolution asked) {
    return asked == convolution::automatic || asked == convolution::pointwise || asked == convolution::winograd;
}

// Winograd's error is relative to a whole square of inputs, so it is compiled and tried only `WithWinograd`.

template <class T, bool WithWinograd, class Visitor> auto visit(method chosen, const Visitor& visitor) {
    if constexpr (WithWinograd) {
        if (chosen == method::small_winograd) return visitor(std::type_identity<winograd<T, 2>>{});
        if (chosen == method::large_winograd) return visitor(std::type_identity<winograd<T, 4>>{});
    }
    switch (chosen) {
    case method::depthwise: return visitor(std::type_identity<depthwise<T>>{});
    case method::planar: return visitor(std::type_identity<planar<T>>{});
    case method::packing_gemm: return visitor(std::type_identity<implicit_gemm<T, true>>{});
    default: return visitor(std::type_identity<implicit_gemm<T, false>>{});
    }
}

template <class T, bool WithWinograd> blocking blocking_for(method chosen, const problem& all, int threads) {
    return visit<T, WithWinograd>(
        chosen, [&]<class Method>(std::type_identity<Method>) { return blocking_for<Method>(all, threads); });
}

/// The elements of a panel for each channel and filter.
inline std::int64_t packed_taps(method chosen, const problem& all) {
    return chosen == method::small_winograd ? 16 : chosen == method::large_winograd ? 36 : all.taps();
}

inline double cycles_to_pack(method chosen, const problem& all) {
    return 1.2 * static_cast<double>(all.groups() * all.filters * all.channels() * packed_taps(chosen, all));
}

/// The best of those that take panels. It depends on no stride, so what was packed ahead serves any arrays.
template <class T, bool WithWinograd> method method_for_panels(const problem& all, bool is_packed) {
    method best = method::implicit_gemm;
    if (!WithWinograd || !suits_winograd<T>(all)) return best;
    double least = 0;
    for (const method tried : {method::implicit_gemm, method::small_winograd, method::large_winograd}) {
        // The filters of a network come from memory, at least once.
        const double cycles =
            blocking_for<T, WithWinograd>(tried, all, 1).cycles + (cycles_to_pack(tried, all) * (is_packed ? 0.15 : 1));
        if (tried == method::implicit_gemm || cycles < least) best = tried, least = cycles;
    }
    return best;
}

template <class T, bool WithWinograd>
void pack_filters(method chosen, const problem& all, const engine::source& w, T* packed, int threads) {
    constexpr std::int64_t width = panel_size<T>::width;
    const std::int64_t in_a_group = pieces_of(all.filters, width);
    const std::int64_t panels = all.groups() * in_a_group;
    const auto parts = static_cast<int>(std::clamp<double>(cycles_to_pack(chosen, all) / 10000, 1, threads));
    for_each_part(parts, [&](int part) {
        for (std::int64_t n = panels * part / parts; n < panels * (part + 1) / parts; ++n) {
            const std::int64_t first = (n / in_a_group * all.filters) + (n % in_a_group * width);
            const std::int64_t count = std::min(width, all.filters - (n % in_a_group * width));
            T* const panel = packed + (first * all.channels() * packed_taps(chosen, all));
            const std::int64_t step = chosen == method::implicit_gemm ? channels_in_a_chunk(all) : all.channels();
            for (std::int64_t channel = 0; channel < all.channels(); channel += step)
                pack_chunk(all, w, {first, count, channel, std::min(step, all.channels() - channel)},
                           panel + (channel * all.taps() * count));
            if constexpr (WithWinograd) {
                if (chosen == method::small_winograd) winograd<T, 2>::transform_panel(panel, all.channels() * count);
                if (chosen == method::large_winograd) winograd<T, 4>::transform_panel(panel, all.channels() * count);
            }
        }
    });
}

/// For a problem that has results.
template <class T, bool WithWinograd = false> class convolver {
public:
    MEMLET_NOINLINE convolver(const problem& all, const circumstances& given, int threads)
        : all_(all), given_(given), threads_(threads) {
        // With no terms the planar method only writes the bias, and must not look for an input.
        if (all.terms() == 0) {
            for (window& along : all_.axes) along = {along.outputs};
            all_.axes[channel_axis].taps = 0;
            consider(method::planar);
            return;
        }
        const bool is_free = leaves_choice(given.asked);
        if (is_free && !given.is_packed && long_windows<T>::suits(all)) {
            chosen_ = method::long_windows;
            return;
        }
        if (is_free && depthwise<T>::suits(all)) {
            consider(method::depthwise);
            if (!depthwise<T>::is_channels_last(all) || !given.y_has_adjacent_filters) consider(method::planar);
            return;
        }
        if (given.asked != convolution::direct) consider(method_for_panels<T, WithWinograd>(all, given.is_packed));
        if ((is_free || given.asked == convolution::implicit_gemm) && !given.is_packed) consider(method::packing_gemm);
        if (is_free || given.asked == convolution::direct) {
            if (depthwise<T>::suits(all)) consider(method::depthwise);
            consider(method::planar);
        }
    }

    /// It does not grow with the batch or the image.
    MEMLET_NOINLINE std::int64_t scratch_bytes() const {
        arena shared;
        shared.take<T>(filter_count()), shared.take<T>(copied_weights());
        if (chosen_ == method::long_windows) return shared.bytes + long_windows<T>(all_, threads_).scratch_bytes();
        return shared.bytes +
               (cut_.parts * visit<T, WithWinograd>(chosen_, [this]<class Method>(std::type_identity<Method>) {
                    return bytes_per_part<Method>(all_, cut_);
                }));
    }

    MEMLET_NOINLINE void run(operands<T> data, std::byte* scratch) {
        arena shared{scratch};
        T* const copied_bias = shared.take<T>(filter_count());
        const T* bias = copied_bias;
        T* const weights = shared.take<T>(copied_weights());
        if (data.bias.data == nullptr) {
            std::memset(copied_bias, 0, static_cast<std::size_t>(filter_count()) * sizeof(T));
        } else if (chosen_ == method::depthwise && data.bias.convert == nullptr && data.bias_stride == 1) {
            // A copy would have to travel from this core's cache to the others', which a small layer notices.
            bias = reinterpret_cast<const T*>(data.bias.data);
        } else {
            engine::copy_of<T> copy(true);
            copy.add(filter_count(), data.bias_stride, 1);
            copy.run(data.bias, copied_bias);
        }
        if (chosen_ == method::long_windows)
            return long_windows<T>(all_, threads_).run(data, bias, scratch + shared.bytes);
        if (copied_weights() > 0 && chosen_ == method::planar) {
            make_dense(data.w, weights);
        } else if (copied_weights() > 0) {
            pack_filters<T, WithWinograd>(chosen_, all_, data.w, weights, threads_);
            data.packed = weights;
        }
        visit<T, WithWinograd>(chosen_, [&]<class Method>(std::type_identity<Method>) {
            run_blocks<Method>(all_, cut_, data, bias, scratch + shared.bytes);
        });
    }

private:
    std::int64_t filter_count() const { return all_.groups() * all_.filters; }

    bool copies_weights(method tried) const {
        if (tried == method::planar) return given_.converts_w || !planar<T>::has_dense_filters(all_);
        return tried < method::packing_gemm && !given_.is_packed;
    }

    std::int64_t copied_weights() const {
        return copies_weights(chosen_) ? filter_count() * all_.channels() * packed_taps(chosen_, all_) : 0;
    }

    void consider(method tried) {
        constexpr double cycles_to_transpose = 0.2 * sizeof(T);
        blocking cut = blocking_for<T, WithWinograd>(tried, all_, threads_);
        const window& channels = all_.axes[channel_axis];
        const bool by_planes = tried == method::planar;
        const bool x_by_planes = (channels.taps > 1      ? channels.x_tap
                                  : channels.outputs > 1 ? channels.x_output
                                                         : 0) != 1;
        const std::int64_t turned = (by_planes != x_by_planes ? channels.outputs * channels.taps : 0) +
                                    (by_planes == given_.y_has_adjacent_filters ? filter_count() : 0);
        cut.cycles +=
            static_cast<double>(turned) * static_cast<double>(all_.pixels()) * cycles_to_transpose / cut.parts;
        if (copies_weights(tried)) cut.cycles += cycles_to_pack(tried, all_) / (by_planes ? 1 : cut.parts);
        if (cut.cycles < cut_.cycles) cut_ = cut, chosen_ = tried;
    }

    void make_dense(engine::source& w, T* weights) {
        engine::copy_of<T> copy(true);
        std::int64_t size = 1;
        for (const int axis : {column_axis, row_axis, 2, channel_axis})
            copy.add(all_.axes[axis].taps, all_.axes[axis].w_tap, std::exchange(size, size * all_.axes[axis].taps));
        copy.add(filter_count(), std::exchange(all_.w_filter, size), size);
        copy.run(std::exchange(w, {reinterpret_cast<const std::byte*>(weights), sizeof(T)}), weights);
    }

    problem all_;
    circumstances given_;
    int threads_;
    method chosen_ = method::implicit_gemm;
    blocking cut_;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
