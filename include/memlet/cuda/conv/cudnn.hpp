#pragma once

// A convolution on cuDNN, which may decline. Only those of its engines are used that keep memlet's rules for values.

#include <memlet/cuda/blas/multiply.hpp>
#include <memlet/cuda/conv/cudnn_descriptor.hpp>
#include <memlet/cuda/conv/dense_layer.hpp>
#include <memlet/cuda/conv/windows.hpp>
#include <memlet/cuda/device/handle_pool.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace memlet::detail::cuda::cudnn {

/// All that the choice of an engine depends on.
struct request {
    conv::dense_layer layer;
    cudnnDataType_t type;
    std::int64_t alignment;
    bool allows_tf32, allows_winograd;

    auto operator<=>(const request&) const = default;
};

struct execution_plan {
    descriptor whole, described; // the second may point to the first
    std::int64_t workspace_bytes;
};

/// The plans stay with their handle, since two threads may not run one at once.
struct session {
    cudnnHandle_t handle;
    std::map<request, std::optional<execution_plan>> plans;
};

inline constexpr std::int64_t array_ids[] = {0, 1, 2}; // of X, W and Y

inline std::optional<descriptor> graph_of(const request& asked, cudnnHandle_t handle) {
    const conv::dense_layer& layer = asked.layer;
    const bool has_planes = layer.x[2] > 1 || layer.w[2] > 1 || layer.y[2] > 1 || layer.pad[2] > 0;
    bool is_supported = true;
    const auto finalised = [&](const descriptor& made) {
        is_supported = is_supported && made.finalise();
        return made;
    };
    const auto of_array = [&](const conv::dense_layer::per_axis& all) {
        std::vector<std::int64_t> some(all.begin(), all.end());
        if (!has_planes) some.erase(some.begin() + 2);
        return some;
    };
    const auto of_window = [&](const conv::dense_layer::per_axis& all) {
        return std::span(all).subspan(has_planes ? 2 : 3);
    };
    const auto array = [&](const conv::dense_layer::per_axis& extents, std::int64_t id) {
        return finalised(descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
                             .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, asked.type)
                             .set(CUDNN_ATTR_TENSOR_DIMENSIONS, of_array(extents))
                             .set(CUDNN_ATTR_TENSOR_STRIDES, of_array(layer.strides_of(extents)))
                             .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
                             .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, asked.alignment));
    };
    const descriptor x = array(layer.x, array_ids[0]), w = array(layer.w, array_ids[1]),
                     y = array(layer.y, array_ids[2]);
    const descriptor windows =
        finalised(descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, asked.type)
                      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
                      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{has_planes ? 3 : 2})
                      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, of_window(layer.pad))
                      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, of_window(layer.pad_end))
                      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, of_window(layer.dilation))
                      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, of_window(layer.stride)));
    if (!is_supported) return {};
    descriptor operation(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
    operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, x)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, w)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, y)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, windows);
    if (asked.type == CUDNN_DATA_FLOAT)
        operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.F)
            .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.F);
    else
        operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_DOUBLE, 1.0)
            .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_DOUBLE, 0.0);
    if (!operation.finalise()) return {};
    descriptor whole(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    whole.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
        .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle);
    return whole.finalise() ? std::optional(whole) : std::nullopt;
}

inline bool keeps_the_rules(const descriptor& configuration, const request& asked) {
    const descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    cudnnBackendDescriptor_t place = engine.get();
    configuration.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, &place, 1);
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    const std::int64_t count = engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes,
                                           CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    return std::all_of(notes, notes + count, [&](cudnnBackendNumericalNote_t note) {
        switch (note) {
        case CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP: return true;
        case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return asked.allows_tf32 || asked.type == CUDNN_DATA_DOUBLE;
        case CUDNN_NUMERICAL_NOTE_WINOGRAD:
        case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4:
        case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6: return asked.allows_winograd;
        default: return false;
        }
    });
}

/// The first that cuDNN's heuristics name and that will do.
inline std::optional<execution_plan> plan_for(const request& asked, cudnnHandle_t handle) {
    constexpr std::int64_t most_engines = 64, most_workspace_bytes = std::int64_t{1} << 28;
    const std::optional<descriptor> whole = graph_of(asked, handle);
    if (!whole) return {};
    descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, *whole)
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, CUDNN_HEUR_MODE_A);
    if (!heuristics.finalise()) return {};
    std::vector<descriptor> configurations;
    std::vector<cudnnBackendDescriptor_t> places;
    while (std::ssize(places) < most_engines)
        places.push_back(configurations.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get());
    const std::int64_t count =
        heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, places.data(), most_engines);
    for (const descriptor& configuration : std::span(configurations.data(), static_cast<std::size_t>(count))) {
        if (!keeps_the_rules(configuration, asked)) continue;
        execution_plan found{*whole, descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR), 0};
        found.described.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
            .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
        if (!found.described.finalise()) continue;
        found.described.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &found.workspace_bytes, 1);
        if (found.workspace_bytes <= most_workspace_bytes) return found;
    }
    return {};
}

/// Returns false if it cannot be done so. There must be results.
template <class T>
bool convolve(context& call, const conv::problem& all, conv::source<T> x, conv::source<T> w, const conv::results<T>& y,
              bool allows_winograd) {
    constexpr std::size_t most_plans = 1024;
    // cuDNN cannot go in pieces, so it is allowed the 4608 terms that are common in networks.
    if (all.terms() == 0 || all.terms() / 2 > blas::most_terms_at_once(dtype_of<T>, call)) return false;
    const std::optional<conv::dense_layer> layer = conv::as_dense_layer(all, y.strides, x.origin);
    if (!layer) return false;
    const void* const arrays[] = {x.data + x.origin, w.data + w.origin, y.data};
    std::uintptr_t addresses = 16;
    for (const void* const array : arrays) addresses |= reinterpret_cast<std::uintptr_t>(array);
    const request asked{*layer, std::is_same_v<T, float> ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE,
                        std::int64_t{1} << std::countr_zero(addresses), call.allows_tf32, allows_winograd};

    const auto start = [] {
        session made{};
        require(cudnnCreate(&made.handle), "start");
        return made;
    };
    session& own = handle_pool<session>::handle_of(call, start, [&](const session& lent) {
        require(cudnnSetStream(lent.handle, call.stream), "take the stream");
    });
    const auto execute = [&](const execution_plan& chosen) {
        void* const workspace = call.room(use::patches, chosen.workspace_bytes);
        descriptor operands(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
        operands.set_all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, arrays, 3)
            .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, array_ids)
            .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace);
        return call.only_prepares ||
               (operands.finalise() &&
                cudnnBackendExecute(own.handle, chosen.described.get(), operands.get()) == CUDNN_STATUS_SUCCESS);
    };
    if (!own.plans.contains(asked)) {
        call.refuse_capture("it has not yet run on arrays that are aligned like these");
        if (own.plans.size() == most_plans) own.plans.clear();
        own.plans.emplace(asked, plan_for(asked, own.handle));
    }
    std::optional<execution_plan>& chosen = own.plans.at(asked);
    if (chosen && !execute(*chosen)) chosen.reset();
    return chosen.has_value();
}

} // namespace memlet::detail::cuda::cudnn
