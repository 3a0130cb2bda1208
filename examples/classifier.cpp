// Trains a classifier with one hidden layer of 128 units, and times it beside the same model in Eigen.
//
//   classifier [FEATURES.npy LABELS.npy]
//
// FEATURES has one row for each sample, and LABELS one integer from 0. The first five sixths train; the rest test.

#include "classifier/dataset.hpp"
#include "classifier/eigen_model.hpp"
#include "classifier/model.hpp"

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

namespace {

constexpr std::int64_t width = 128;
constexpr std::int64_t batch = 50;
constexpr int epochs = 100;
constexpr float rate = 0.2F;

/// Trains on the first `rows` samples once, and adds the time to `seconds`. Returns the mean loss.
template <class Model>
double run_epoch(Model& model, const classifier::dataset& data, std::int64_t rows, double& seconds) {
    const auto start = std::chrono::steady_clock::now();
    double loss = 0;
    for (std::int64_t first = 0; first < rows; first += batch)
        loss += model.train(data.features_of(first, batch), data.labels_of(first, batch), rate);
    seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return loss * batch / static_cast<double>(rows);
}

void train_and_report(const classifier::dataset& data) {
    if (data.size() < 2 * batch)
        throw std::runtime_error("at least " + std::to_string(2 * batch) + " samples are needed");
    const std::int64_t training = ((data.size() * 5 / 6) + (batch / 2) - 1) / batch * batch;
    const auto test_features = data.features_of(training, data.size() - training);
    const auto test_labels = data.labels_of(training, data.size() - training);

    classifier::model ours(data.features.extent(1), width, data.classes());
    classifier::eigen_model eigen(ours);
    std::printf("%s\n", ours.plan(data.features_of(0, batch), data.labels_of(0, batch)).c_str());
    std::printf("A %ld-%ld-%ld classifier: %ld samples to train on, %ld to test on\n", long{data.features.extent(1)},
                long{width}, long{data.classes()}, long{training}, long{test_labels.size()});

    double our_seconds = 0;
    double eigen_seconds = 0;
    for (int epoch = 1; epoch <= epochs; ++epoch) {
        const double loss = run_epoch(ours, data, training, our_seconds);
        const double eigen_loss = run_epoch(eigen, data, training, eigen_seconds);
        if (epoch == 1 || epoch % 10 == 0) std::printf("epoch %3d  loss %.4f  (Eigen %.4f)\n", epoch, loss, eigen_loss);
    }
    std::printf("memlet: %.1f%% right, trained in %.3f s\n", 100 * ours.share_right(test_features, test_labels),
                our_seconds);
    std::printf("Eigen:  %.1f%% right, trained in %.3f s (%.2f times memlet's)\n",
                100 * eigen.share_right(test_features, test_labels), eigen_seconds, eigen_seconds / our_seconds);
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 1 && argc != 3) {
        std::fprintf(stderr, "usage: classifier [FEATURES.npy LABELS.npy]\n");
        return 2;
    }
    try {
        train_and_report(argc == 3 ? classifier::load(argv[1], argv[2]) : classifier::generate());
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "classifier: %s\n", failure.what());
        return 1;
    }
}
