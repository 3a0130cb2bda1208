// The whole of ResNet-18, with random weights, beside PyTorch and ONNX Runtime.

#include "python_side.hpp"

#include <resnet/model.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace bench {
namespace {

/// Makes each array when it is asked for, and saves it under its name for the peer.
struct random_weights {
    exchange_folder folder;

    template <std::size_t Rank> ml::tensor<float, Rank> get(const std::string& name) const {
        const bool is_stem = !name.starts_with("layer");
        const int stage = is_stem ? 0 : name[5] - '1';
        const std::int64_t width = 64 << stage;
        const bool is_shortcut = name.find("downsample") != std::string::npos;
        const bool widens = stage > 0 && (is_shortcut || name.find(".0.conv1") != std::string::npos);
        const std::int64_t taps = is_stem ? 7 : is_shortcut ? 1 : 3;
        ml::tensor<float, Rank> array;
        if constexpr (Rank == 4)
            array = ml::tensor<float, 4>(width, is_stem ? 3 : widens ? width / 2 : width, taps, taps);
        if constexpr (Rank == 2) array = ml::tensor<float, 2>(1000, 512);
        if constexpr (Rank == 1) array = ml::tensor<float, 1>(name.starts_with("fc") ? 1000 : width);
        fill_randomly(array);
        const float scale = 1 / std::sqrt(static_cast<float>(array.size()) / static_cast<float>(array.extent(0)));
        for (float& element : array) element = name.ends_with("var") ? 3 + element : element * scale;
        ml::save_npy(folder.path() / (name + ".npy"), array);
        return array;
    }
};

sides network_beside(const char* library, std::int64_t batch, bool with_winograd) {
    if (!python_peer::is_wanted(library)) return {};
    const auto pixels = std::make_shared<ml::tensor<float, 1>>(batch * 224 * 224 * 3);
    fill_randomly(*pixels);
    const auto images = ml::view(pixels->data(), {batch, 3, 224, 224}, {224 * 224 * 3, 1, 224 * 3, 3});
    const random_weights weights;
    const auto network = with_winograd ? std::make_shared<resnet::network>(images, weights, resnet::by_winograd)
                                       : std::make_shared<resnet::network>(images, weights);
    const auto peer = std::make_shared<python_peer>(library);
    const std::string folder = weights.folder.path();
    require_close((*network)(),
                  first_result(*peer, "resnet18", std::vector<std::uint8_t>(folder.begin(), folder.end()), *pixels),
                  1e-4, 10);
    return {timed([pixels, network] { (*network)(); }), timed_by(peer), true};
}

} // namespace

void add_resnet(std::vector<comparison>& rows) {
    for (const int batch : {1, 8}) {
        for (const bool with_winograd : {true, false}) {
            const std::string name =
                "whole ResNet-18, batch " + std::to_string(batch) + (with_winograd ? ", Winograd" : ", default");
            const auto beside = [=](const char* library) {
                return [=] { return network_beside(library, batch, with_winograd); };
            };
            rows.push_back({name, "PyTorch, channels last", with_winograd ? 1.2 : 1.0, 2, beside("torch")});
            rows.push_back({name, "ONNX Runtime", 0.9, 2, beside("ort")});
        }
    }
}

} // namespace bench
