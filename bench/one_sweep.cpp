#include "comparison.hpp"

#include <gallery/atax.hpp>
#include <gallery/bicg.hpp>
#include <gallery/mvt.hpp>

#include <cblas.h>

#include <memory>
#include <vector>

namespace bench {
namespace {

using vector = ml::tensor<double, 1>;

struct products {
    ml::tensor<double, 2> a;
    vector by_column, by_row; // inputs, named for what they have one element for
    vector of_columns, of_rows;

    products(int rows, int cols) : a(rows, cols), by_column(cols), by_row(rows), of_columns(cols), of_rows(rows) {
        fill_randomly(a);
        fill_randomly(by_column);
        fill_randomly(by_row);
    }

    void gemv(CBLAS_TRANSPOSE transposed, const vector& x, double beta, vector& y) const {
        const auto cols = static_cast<int>(a.extent(1));
        cblas_dgemv(CblasRowMajor, transposed, static_cast<int>(a.extent(0)), cols, 1, a.data(), cols, x.data(), 1,
                    beta, y.data(), 1);
    }
};

sides atax() {
    const auto d = std::make_shared<products>(10000, 12500);
    const auto peer = [d] {
        d->gemv(CblasNoTrans, d->by_column, 0, d->of_rows);
        d->gemv(CblasTrans, d->of_rows, 0, d->of_columns);
    };
    peer();
    require_close(gallery::atax(d->a, d->by_column), d->of_columns, 1e-10, 1e3);
    return {timed([d] { benchmark::DoNotOptimize(gallery::atax(d->a, d->by_column)); }), timed(peer)};
}

sides bicg() {
    const auto d = std::make_shared<products>(12500, 10000);
    const auto peer = [d] {
        d->gemv(CblasTrans, d->by_row, 0, d->of_columns);
        d->gemv(CblasNoTrans, d->by_column, 0, d->of_rows);
    };
    peer();
    const auto [of_columns, of_rows] = gallery::bicg(d->a, d->by_column, d->by_row);
    require_close(of_columns, d->of_columns, 1e-10);
    require_close(of_rows, d->of_rows, 1e-10);
    return {timed([d] { benchmark::DoNotOptimize(gallery::bicg(d->a, d->by_column, d->by_row)); }), timed(peer)};
}

sides mvt() {
    const auto d = std::make_shared<products>(11000, 11000);
    const auto peer = [d] {
        d->gemv(CblasNoTrans, d->by_column, 1, d->of_rows);
        d->gemv(CblasTrans, d->by_row, 1, d->of_columns);
    };
    vector of_rows(11000);
    vector of_columns(11000);
    peer();
    gallery::mvt(of_rows, of_columns, d->by_column, d->by_row, d->a);
    require_close(of_rows, d->of_rows, 1e-10);
    require_close(of_columns, d->of_columns, 1e-10);
    return {timed([d] { gallery::mvt(d->of_rows, d->of_columns, d->by_column, d->by_row, d->a); }), timed(peer)};
}

} // namespace

void add_one_sweep(std::vector<comparison>& rows) {
    rows.push_back({"one sweep: atax, 10000 x 12500", "two OpenBLAS gemv", 1.8, 2, atax});
    rows.push_back({"one sweep: bicg, 12500 x 10000", "two OpenBLAS gemv", 1.8, 2, bicg});
    rows.push_back({"one sweep: mvt, 11000^2", "two OpenBLAS gemv", 1.8, 2, mvt});
}

} // namespace bench
