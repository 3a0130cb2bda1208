// Products fused with the work on their rows: a dense layer, and attention.

#include "python_side.hpp"

#include <cblas.h>

#include <algorithm>
#include <memory>

namespace bench {
namespace {

using namespace ml::indices;

constexpr auto dense =
    ml::kernel([](auto y, auto x, auto w, auto bias) { y(i, j) = ml::relu(ml::sum(k, x(i, k) * w(k, j)) + bias(j)); });

constexpr auto attention = ml::kernel([](auto out, auto query, auto key, auto value) {
    auto score = ml::sum(l, query(n, i, l) * key(n, j, l)) / ml::sqrt(query.extent(2));
    auto e = ml::exp(score - ml::max_of(j, score));
    out(n, i, l) = ml::sum(j, e / ml::sum(j, e) * value(n, j, l));
});

struct layer {
    static constexpr int rows = 3072, columns = 256, depth = 64;
    ml::tensor<float, 2> x{rows, depth}, w{depth, columns}, y{rows, columns};
    ml::tensor<float, 1> bias{columns};

    layer() { fill_randomly(x), fill_randomly(w), fill_randomly(bias); }

    void run_on_openblas() {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, depth, 1, x.data(), depth, w.data(),
                    columns, 0, y.data(), columns);
        const float* const shift = bias.data();
#pragma omp parallel for schedule(static)
        for (int row = 0; row < rows; ++row) {
            float* const line = &y(row, 0);
#pragma omp simd
            for (int column = 0; column < columns; ++column) line[column] = std::max(line[column] + shift[column], 0.F);
        }
    }
};

sides dense_beside_openblas() {
    const auto data = std::make_shared<layer>();
    const auto ours = [data] { dense(data->y, data->x, data->w, data->bias); };
    ours();
    const ml::tensor<float, 2> result = data->y;
    data->run_on_openblas();
    require_close(result, data->y, 1e-4);
    return {timed(ours), timed([data] { data->run_on_openblas(); })};
}

sides dense_beside_onednn() {
    if (!python_peer::is_wanted("torch")) return {};
    const auto data = std::make_shared<layer>();
    const auto torch = std::make_shared<python_peer>("torch");
    auto prepared = dense.prepare(data->y, data->x, ml::fixed(data->w), data->bias);
    const auto run = std::make_shared<decltype(prepared)>(std::move(prepared));
    (*run)();
    require_close(data->y, first_result(*torch, "dense_on_onednn", data->x, data->w, data->bias), 1e-4);
    return {timed([data, run] { (*run)(); }), timed_by(torch), true};
}

sides attention_beside(const char* peer) {
    if (!python_peer::is_wanted("torch")) return {};
    struct heads {
        ml::tensor<float, 3> query{12, 1024, 64}, key{query}, value{query}, out{query};
    };
    const auto data = std::make_shared<heads>();
    fill_randomly(data->query), fill_randomly(data->key), fill_randomly(data->value);
    const auto torch = std::make_shared<python_peer>("torch");
    const auto ours = [data] { attention(data->out, data->query, data->key, data->value); };
    ours();
    require_close(data->out, first_result(*torch, peer, data->query, data->key, data->value), 1e-4, 0.1);
    return {timed(ours), timed_by(torch), true};
}

} // namespace

void add_layers(std::vector<comparison>& rows) {
    rows.push_back({"layer: dense, 3072 x 256, k = 64", "OpenBLAS and a pass", 1.25, 2, dense_beside_openblas});
    rows.push_back({"layer: dense, prepared", "oneDNN with post-ops", 0.9, 2, dense_beside_onednn});
    const char* const name = "layer: attention, 12 x 1024 x 64";
    rows.push_back({name, "PyTorch, fused", 1, 2, [] { return attention_beside("fused_attention"); }});
    rows.push_back({name, "PyTorch, unfused", 2.5, 2, [] { return attention_beside("unfused_attention"); }});
}

} // namespace bench
