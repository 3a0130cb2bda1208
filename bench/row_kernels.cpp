#include "comparison.hpp"
#include "python_side.hpp"

#include <Eigen/Core>

#include <cmath>
#include <memory>
#include <string>

namespace bench {
namespace {

using namespace ml::indices;

constexpr int size = 4096;

constexpr auto softmax = ml::kernel([](auto y, auto x) {
    auto e = ml::exp(x(i, j) - ml::max_of(j, x(i, j)));
    y(i, j) = e / ml::sum(j, e);
});

constexpr auto layer_norm = ml::kernel([](auto y, auto x, auto gain, auto bias) {
    auto centred = x(i, j) - ml::mean(j, x(i, j));
    y(i, j) = centred / ml::sqrt(ml::mean(j, centred * centred) + 1e-5) * gain(j) + bias(j);
});

struct operands {
    ml::tensor<float, 2> y{size, size}, x{size, size};
    ml::tensor<float, 1> gain{size}, bias{size};
    Eigen::ArrayXf per_row{size};

    operands() {
        fill_randomly(x);
        fill_randomly(gain);
        fill_randomly(bias);
    }
};

auto as_array(ml::tensor<float, 2>& matrix) {
    return Eigen::Map<Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>, Eigen::Aligned64>(
        matrix.data(), size, size);
}

auto as_row(ml::tensor<float, 1>& vector) {
    return Eigen::Map<Eigen::Array<float, 1, Eigen::Dynamic>, Eigen::Aligned64>(vector.data(), size);
}

void softmax_rowwise(operands& data) {
    auto y = as_array(data.y);
    const auto x = as_array(data.x);
    data.per_row = x.rowwise().maxCoeff();
    y = (x.colwise() - data.per_row).exp();
    data.per_row = y.rowwise().sum();
    y.colwise() /= data.per_row;
}

void softmax_row_loop(operands& data) {
#pragma omp parallel for schedule(static)
    for (int row = 0; row < size; ++row) {
        auto y = as_array(data.y);
        const auto x = as_array(data.x);
        y.row(row) = (x.row(row) - x.row(row).maxCoeff()).exp();
        y.row(row) *= 1 / y.row(row).sum();
    }
}

void layer_norm_rowwise(operands& data) {
    auto y = as_array(data.y);
    const auto x = as_array(data.x);
    data.per_row = x.rowwise().mean();
    y = x.colwise() - data.per_row;
    data.per_row = (y.square().rowwise().mean() + 1e-5F).rsqrt();
    y = ((y.colwise() * data.per_row).rowwise() * as_row(data.gain)).rowwise() + as_row(data.bias);
}

void layer_norm_row_loop(operands& data) {
#pragma omp parallel for schedule(static)
    for (int row = 0; row < size; ++row) {
        auto y = as_array(data.y);
        const auto x = as_array(data.x);
        const float mean = x.row(row).mean();
        const float scale = 1 / std::sqrt((x.row(row) - mean).square().mean() + 1e-5F);
        y.row(row) = (x.row(row) - mean) * scale * as_row(data.gain) + as_row(data.bias);
    }
}

using work = void (*)(operands&);

struct row_kernel {
    const char* name;
    const char* name_in_python;
    work ours, rowwise, row_loop;
    double typical_value;
};

sides beside_eigen(const row_kernel& kernel, work peer) {
    const auto data = std::make_shared<operands>();
    kernel.ours(*data);
    const ml::tensor<float, 2> result = data->y;
    peer(*data);
    require_close(result, data->y, 1e-4, kernel.typical_value);
    return {timed([data, kernel] { kernel.ours(*data); }), timed([data, peer] { peer(*data); })};
}

/// What memory allows a kernel that reads x and writes y. A streaming copy, because memcpy is slower at this size.
sides beside_copy(const row_kernel& kernel) {
    const auto data = std::make_shared<operands>();
    return {timed([data, kernel] { kernel.ours(*data); }), timed([data] { ml::view(data->y) = data->x; })};
}

sides beside_torch(const row_kernel& kernel) {
    if (!python_peer::is_wanted("torch")) return {};
    const auto data = std::make_shared<operands>();
    const auto torch = std::make_shared<python_peer>("torch");
    const auto expected = first_result(*torch, kernel.name_in_python, data->x, data->gain, data->bias, data->y);
    kernel.ours(*data);
    require_close(data->y, expected, 1e-4, kernel.typical_value);
    return {timed([data, kernel] { kernel.ours(*data); }), timed_by(torch), true};
}

} // namespace

void add_row_kernels(std::vector<comparison>& rows) {
    const row_kernel kernels[] = {
        {"softmax", "row_softmax", [](operands& data) { softmax(data.y, data.x); }, softmax_rowwise, softmax_row_loop,
         1.0 / size},
        {"layer norm", "layer_norm", [](operands& data) { layer_norm(data.y, data.x, data.gain, data.bias); },
         layer_norm_rowwise, layer_norm_row_loop, 1},
    };
    for (const row_kernel& kernel : kernels) {
        const std::string name = std::string(kernel.name) + ", 4096^2 floats";
        rows.push_back(
            {name, "Eigen rowwise (serial)", 8, 2, [kernel] { return beside_eigen(kernel, kernel.rowwise); }});
        rows.push_back(
            {name, "Eigen OpenMP row loop", 0, 2, [kernel] { return beside_eigen(kernel, kernel.row_loop); }});
        rows.push_back({name, "PyTorch", 1.3, 2, [kernel] { return beside_torch(kernel); }});
        rows.push_back({name, "memlet's own y = x", 0, 2, [kernel] { return beside_copy(kernel); }});
    }
}

} // namespace bench
