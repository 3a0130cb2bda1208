// Runs ResNet-18 with trained weights, and compares its logits with PyTorch's.
//
//   resnet18 FOLDER    which resnet/export.py has filled

#include "resnet/model.hpp"

#include <memlet/npy.hpp>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace {

struct saved_arrays {
    std::filesystem::path folder;

    template <std::size_t Rank> auto get(const std::string& name) const {
        return memlet::load_npy<float, Rank>(folder / (name + ".npy"));
    }
};

/// Returns whether the logits agree.
bool classify(const saved_arrays& saved) {
    const auto images = saved.get<4>("images");
    const auto expected = saved.get<2>("logits");
    resnet::network network(images, saved, resnet::by_winograd);
    network();
    const auto start = std::chrono::steady_clock::now();
    const auto& logits = network();
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

    const auto best = memlet::eval(memlet::argmax(memlet::axis<1>, logits));
    for (int image = 0; image < best.size(); ++image)
        std::printf("image %d: class %d, logit %.4f\n", image, static_cast<int>(best(image)),
                    logits(image, best(image)));
    const double error =
        memlet::eval(memlet::max_of(memlet::abs(logits - expected) / memlet::max(memlet::abs(expected), 1)));
    std::printf("%.1f ms; the logits differ from PyTorch's by at most %.1e relative\n", taken.count(), error);
    return error <= 1e-4;
}

} // namespace

int main(int argc, char** argv) {
    try {
        if (argc != 2) throw std::invalid_argument("name the folder that resnet/export.py has filled");
        return classify({argv[1]}) ? 0 : 1;
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "resnet18: %s\n", failure.what());
        return 2;
    }
}
