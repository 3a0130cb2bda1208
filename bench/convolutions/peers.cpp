#include "convolutions/layer.hpp"

#include <cblas.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <algorithm>
#include <memory>

namespace bench::convolutions {
namespace {

using std::int64_t;

call onednn_call(layer& data, bool chooses_layout) {
    using dnnl::memory;
    using tag = memory::format_tag;
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    dnnl::stream stream(cpu);
    const auto described = [](const memory::dims& extents, tag layout) {
        return memory::desc(extents, memory::data_type::f32, layout);
    };
    const memory::dims of_x{data.images, data.channels, data.side, data.side};
    const memory::dims of_y{data.images, data.filters, data.outputs(), data.outputs()};
    const memory::dims of_w{data.groups, data.filters / data.groups, data.channels / data.groups, data.taps, data.taps};
    const tag given = data.channels_last ? tag::nhwc : tag::nchw;
    const tag asked = chooses_layout ? tag::any : given;
    memory x(described(of_x, given), cpu, data.x.data());
    memory y(described(of_y, given), cpu, data.y.data());
    memory w(described(of_w, data.channels_last ? tag::gohwi : tag::goihw), cpu, data.w.data());
    const memory bias(described({data.filters}, tag::x), cpu, data.bias.data());

    const auto plan_from = [&](const auto&... parts) {
#if DNNL_VERSION_MAJOR >= 3
        return dnnl::convolution_forward::primitive_desc(cpu, parts...);
#else
        return dnnl::convolution_forward::primitive_desc({parts...}, cpu);
#endif
    };
    const memory::dims pads{data.pad(), data.pad()};
    const auto plan = plan_from(dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
                                described(of_x, asked), described(of_w, tag::any), bias.get_desc(),
                                described(of_y, asked), memory::dims{data.stride, data.stride}, pads, pads);
    memory packed(plan.weights_desc(), cpu);
    dnnl::reorder(w, packed).execute(stream, w, packed);
    memory source = plan.src_desc() == x.get_desc() ? x : memory(plan.src_desc(), cpu);
    memory target = plan.dst_desc() == y.get_desc() ? y : memory(plan.dst_desc(), cpu);
    const std::unordered_map<int, memory> arguments{
        {DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_BIAS, bias}, {DNNL_ARG_DST, target}};
    return [=, cpu = cpu, before = dnnl::reorder(x, source), after = dnnl::reorder(target, y),
            convolution = dnnl::convolution_forward(plan)]() mutable {
        if (source != x) before.execute(stream, x, source);
        convolution.execute(stream, arguments);
        if (target != y) after.execute(stream, target, y);
        stream.wait();
    };
}

/// One row for each output pixel: by tap, then by channel.
void copy_rows(const layer& data, const float* image, float* patches) {
    const int64_t outputs = data.outputs();
    const int64_t run = data.taps * data.channels;
#pragma omp parallel for schedule(static)
    for (int64_t pixel = 0; pixel < outputs * outputs; ++pixel) {
        const int64_t left = (pixel % outputs * data.stride) - data.pad();
        const int64_t first = std::max<int64_t>(-left, 0) * data.channels;
        const int64_t last = std::min(data.taps, data.side - left) * data.channels;
        for (int64_t tap = 0; tap < data.taps; ++tap) {
            const int64_t row = (pixel / outputs * data.stride) + tap - data.pad();
            // The padding was zeroed when the buffer was made.
            if (row >= 0 && row < data.side)
                std::copy_n(image + (((row * data.side) + left) * data.channels) + first, last - first,
                            patches + (pixel * data.terms()) + (tap * run) + first);
        }
    }
}

/// One row for each channel and tap.
void copy_columns(const layer& data, const float* image, float* patches) {
    const int64_t outputs = data.outputs();
    const int64_t stride = data.stride;
#pragma omp parallel for schedule(static)
    for (int64_t term = 0; term < data.terms(); ++term) {
        const float* const plane = image + (term / (data.taps * data.taps) * data.side * data.side);
        const int64_t left = (term % data.taps) - data.pad();
        const int64_t first = (std::max<int64_t>(-left, 0) + stride - 1) / stride;
        const int64_t last = std::min(outputs, (data.side - left + stride - 1) / stride);
        for (int64_t output = 0; output < outputs; ++output) {
            const int64_t row = (output * stride) + (term / data.taps % data.taps) - data.pad();
            if (row < 0 || row >= data.side) continue;
            const float* const from = plane + (row * data.side) + left + (first * stride);
            float* const to = patches + (((term * outputs) + output) * outputs) + first;
            if (stride == 1) std::copy_n(from, last - first, to);
            for (int64_t n = 0; stride > 1 && n < last - first; ++n) to[n] = from[n * stride];
        }
    }
}

void add_bias(const layer& data, float* y) {
    const int64_t pixels = data.outputs() * data.outputs();
    const int64_t length = data.channels_last ? data.filters : pixels;
    const float* const bias = data.bias.data();
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < (data.channels_last ? pixels : data.filters); ++row) {
        float* const line = y + (row * length);
        if (data.channels_last)
            std::transform(line, line + length, bias, line, std::plus{});
        else
            std::transform(line, line + length, line, [shift = bias[row]](float sum) { return sum + shift; });
    }
}

} // namespace

std::vector<call> on_onednn(layer& data) { return {onednn_call(data, false), onednn_call(data, true)}; }

call by_im2row(layer& data) {
    const auto pixels = static_cast<int>(data.outputs() * data.outputs());
    const auto terms = static_cast<int>(data.terms());
    const auto filters = static_cast<int>(data.filters);
    return [=, &data, buffer = std::make_shared<memlet::tensor<float, 2>>(pixels, terms)] {
        for (int64_t image = 0; image < data.images; ++image) {
            const float* patches = data.x.data() + (image * data.channels * data.side * data.side);
            if (data.taps > 1 || data.stride > 1) {
                (data.channels_last ? copy_rows : copy_columns)(data, patches, buffer->data());
                patches = buffer->data();
            }
            float* const y = data.y.data() + (image * filters * pixels);
            if (data.channels_last)
                cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, pixels, filters, terms, 1, patches, terms,
                            data.w.data(), terms, 0, y, filters);
            else
                cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, filters, pixels, terms, 1, data.w.data(), terms,
                            patches, pixels, 0, y, pixels);
            add_bias(data, y);
        }
    };
}

} // namespace bench::convolutions
