#include "conv/layer.hpp"

namespace conv_tests {

void convolve(layer<float, 3>& given, const std::string& expansion, int threads) {
    constexpr auto kernel =
        ml::kernel([](auto y, auto x, auto w, auto bias, auto stride, auto pad, auto end, auto dilation, auto groups) {
            using std::get;
            y = ml::conv(x, w, bias,
                         {.stride = {get<0>(stride), get<1>(stride), get<2>(stride)},
                          .pad = {get<0>(pad), get<1>(pad), get<2>(pad)},
                          .pad_end = {get<0>(end), get<1>(end), get<2>(end)},
                          .dilation = {get<0>(dilation), get<1>(dilation), get<2>(dilation)},
                          .groups = groups});
        });
    const auto run = [&](auto scheduled) {
        scheduled.on(ml::host{.threads = threads})(
            given.y.view(), given.x.view(), given.w.view(), given.bias.view(), std::tuple_cat(given.stride),
            std::tuple_cat(given.pad), std::tuple_cat(given.pad_end), std::tuple_cat(given.dilation), given.groups);
    };
    if (expansion == "automatic") run(kernel);
    if (expansion == "im2row") run(kernel.with(ml::expansion<"im2row">));
    if (expansion == "implicit_gemm") run(kernel.with(ml::expansion<"implicit_gemm">));
    if (expansion == "pointwise") run(kernel.with(ml::expansion<"pointwise">));
    if (expansion == "direct") run(kernel.with(ml::expansion<"direct">));
    if (expansion == "winograd") run(kernel.with(ml::expansion<"winograd">));
    if (expansion == "maps") run(kernel.with(ml::expansion<"maps">));
}

void convolve_transposed(layer<float, 3>& given, const std::array<int64_t, 3>& output_pad, int threads) {
    constexpr auto kernel = ml::kernel(
        [](auto x, auto y, auto w, auto bias, auto stride, auto pad, auto end, auto more, auto dilation, auto groups) {
            using std::get;
            x = ml::conv_transpose(y, w, bias,
                                   {.stride = {get<0>(stride), get<1>(stride), get<2>(stride)},
                                    .pad = {get<0>(pad), get<1>(pad), get<2>(pad)},
                                    .pad_end = {get<0>(end), get<1>(end), get<2>(end)},
                                    .output_pad = {get<0>(more), get<1>(more), get<2>(more)},
                                    .dilation = {get<0>(dilation), get<1>(dilation), get<2>(dilation)},
                                    .groups = groups});
        });
    kernel.on(ml::host{.threads = threads})(given.x.view(), given.y.view(), given.w.view(), given.bias.view(),
                                            std::tuple_cat(given.stride), std::tuple_cat(given.pad),
                                            std::tuple_cat(given.pad_end), std::tuple_cat(output_pad),
                                            std::tuple_cat(given.dilation), given.groups);
}

} // namespace conv_tests
