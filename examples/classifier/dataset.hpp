#pragma once

// Samples and their labels, from .npy files or made up.

#include "model.hpp"

#include <memlet/memlet.hpp>
#include <memlet/npy.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>

namespace classifier {

struct dataset {
    ml::tensor<float, 2> features;
    ml::tensor<std::int32_t, 1> labels;

    std::int64_t size() const { return labels.size(); }
    std::int64_t classes() const { return *std::ranges::max_element(labels) + 1; }

    features_view features_of(std::int64_t first, std::int64_t count) const {
        return ml::view(&features(first, 0), {count, features.extent(1)});
    }
    labels_view labels_of(std::int64_t first, std::int64_t count) const { return ml::view(&labels(first), {count}); }
};

/// Scales the features to at most 1 in size.
inline dataset load(const std::string& features_path, const std::string& labels_path) {
    constexpr int most_classes = 10'000;
    dataset data{ml::load_npy<float, 2>(features_path), ml::load_npy<std::int32_t, 1>(labels_path)};
    if (data.features.extent(0) != data.size())
        throw std::runtime_error(features_path + " has " + std::to_string(data.features.extent(0)) + " rows, but " +
                                 labels_path + " has " + std::to_string(data.size()) + " labels");
    if (std::ranges::any_of(data.labels, [](std::int32_t label) { return label < 0 || label >= most_classes; }))
        throw std::runtime_error("the labels in " + labels_path + " must be from 0 to " +
                                 std::to_string(most_classes - 1));
    const float largest = ml::eval(ml::max_of(ml::abs(data.features)));
    if (!std::isfinite(largest) || largest == 0)
        throw std::runtime_error("the features in " + features_path + " must be finite, and not all zero or missing");
    data.features /= largest;
    return data;
}

/// Noisy copies of ten random 8×8 patterns.
inline dataset generate() {
    dataset data{ml::tensor<float, 2>(1800, 64), ml::tensor<std::int32_t, 1>(1800)};
    std::mt19937 random(2);
    ml::tensor<float, 2> patterns(10, 64);
    for (float& pixel : patterns) pixel = std::uniform_real_distribution<float>(0, 1)(random);
    std::normal_distribution<float> noise(0, 0.6F);
    for (std::int64_t row = 0; row < data.size(); ++row) {
        data.labels(row) = std::uniform_int_distribution<std::int32_t>(0, 9)(random);
        for (int pixel = 0; pixel < 64; ++pixel)
            data.features(row, pixel) = std::clamp(patterns(data.labels(row), pixel) + noise(random), 0.0F, 1.0F);
    }
    return data;
}

} // namespace classifier
