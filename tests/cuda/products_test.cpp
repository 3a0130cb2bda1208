#include "conv/layer.hpp"
#include "cuda/support.hpp"

#include <array>
#include <vector>

using namespace ml::indices;
using namespace support;

namespace {

constexpr auto dense =
    ml::kernel([](auto y, auto x, auto w, auto bias) { y(i, j) = ml::relu(ml::sum(k, x(i, k) * w(k, j)) + bias(j)); });

constexpr auto batched = ml::kernel(
    [](auto c, auto a, auto b, auto alpha, auto beta) { c = alpha * ml::einsum<"bij,bjk->bik">(a, b) + beta * c; });
constexpr auto shared_left = ml::kernel([](auto c, auto a, auto b) { c += ml::einsum<"ij,bjk->bik">(a, b); });

template <class A, class B> double dot(const A& a, const B& b, int row, int column) {
    return total(a.extent(1),
                 [&](int t) { return static_cast<double>(a(row, t)) * static_cast<double>(b(t, column)); });
}

template <class T> void check_dense_layer(int rows, int terms, int cols) {
    auto x = sample<T>(1, rows, terms);
    x(rows - 1, 0) = T(not_a_number);
    const auto w = sample<T>(2, terms, cols);
    const auto bias = sample<T>(3, cols);
    ml::cuda::tensor<T, 2> y(rows, cols);
    dense.on(gpu())(y, on_device(x), on_device(w), on_device(bias));
    CHECK(fetched(y) == tabulate(rows, cols, [&](int r, int c) {
              return std::max(dot(x, w, r, c) + static_cast<double>(bias(c)), 0.0);
          }));
}

} // namespace

TEST_CASE("batched products of arrays in any layout, with any factors") {
    using namespace conv_tests;
    dice random(1);
    for (int trial = 0; trial < 60; ++trial) {
        CAPTURE(trial);
        const auto extent = [&] { return random.pick<int64_t>({0, 1, 1, 2, 3, 3, 9, 9, 12}); };
        const auto any_order = [&] {
            return random.pick({order::channels_first, order::channels_last, order::scattered});
        };
        const std::array<int64_t, 4> counts{extent(), extent(), extent(), extent()};
        strided_array<float, 3> a({counts[0], counts[1], counts[2]}, any_order(), random);
        strided_array<float, 3> b({counts[0], counts[2], counts[3]}, any_order(), random);
        strided_array<float, 3> c({counts[0], counts[1], counts[3]}, any_order(), random);
        a.fill(random), b.fill(random), c.fill(random);
        if (random.one_in(4)) b.strides[0] = 0;
        const double alpha = random.pick({0, 1, 1, -2});
        const double beta = random.pick({0, 1, 3});
        auto expected = c;
        c.for_each_position([&](const auto& at) {
            const double sum = total(counts[2], [&](int t) { return a[{at[0], at[1], t}] * b[{at[0], t, at[2]}]; });
            expected[at] = static_cast<float>((alpha * sum) + (beta * c[at]));
        });
        ml::cuda::tensor<float, 1> memory[] = {ml::cuda::tensor(c.memory), ml::cuda::tensor(a.memory),
                                               ml::cuda::tensor(b.memory)};
        const auto view = [&](int which, const strided_array<float, 3>& array) {
            const auto& [extents, strides] = std::tie(array.extents, array.strides);
            return ml::cuda::view(memory[which].data() + array.origin, {extents[0], extents[1], extents[2]},
                                  {strides[0], strides[1], strides[2]});
        };
        batched.on(gpu())(view(0, c), view(1, a), view(2, b), alpha, beta);
        CHECK(fetched(memory[0]) == elements(expected.memory));
    }
}

TEST_CASE("a product with a shared operand copies nothing, and can be captured") {
    for (const int cols : {64, 3}) {
        constexpr int count = 3, rows = 50, terms = 40;
        const matrix a = sample(1, rows, terms);
        const auto b = sample(2, count, terms, cols);
        const auto left = on_device(a);
        const auto right = on_device(b);
        ml::cuda::tensor<float, 3> c(count, rows, cols);
        // Such narrow products are better made one.
        CHECK_COUNTED(launches, cols == 64 ? 0 : 3, shared_left.on(gpu())(c, left, right));
        replay(shared_left.on(gpu()).prepare(c, left, right));
        CHECK(fetched(c) == tabulate(count * rows, cols, [&](int line, int column) {
                  return 2 * total(terms, [&](int t) { return a(line % rows, t) * b(line / rows, t, column); });
              }));
    }
}

TEST_CASE("the error of a product does not grow with its length") {
    struct sizes {
        int count, rows, terms, cols;
    };
    for (const auto [count, rows, terms, cols] :
         {sizes{1, 1, 1 << 20, 1}, {1, 3, 100'001, 2}, {2, 1, 65'536, 64}, {1, 65, 20'000, 1}}) {
        CAPTURE(terms);
        matrix a(rows, terms);
        ml::tensor<float, 3> b(count, terms, cols), c(count, rows, cols);
        std::ranges::fill(a, 0.1F), std::ranges::fill(b, 1.F), std::ranges::fill(c, 1000.F);
        auto result = on_device(c);
        const auto left = on_device(a);
        const auto right = on_device(b);
        shared_left.on(gpu())(result, left, right);
        const double sum = 1000 + (terms * double{0.1F});
        const auto found = result.to_host();
        CHECK(std::ranges::all_of(found, [&](float each) { return std::abs(each - sum) < 5e-5 * sum; }));
    }
}

TEST_CASE("an einsum of three operands") {
    constexpr auto chain = ml::kernel([](auto a, auto b, auto c) { return ml::einsum<"ij,kj,kl->li">(a, b, c); });
    for (const auto [inner, other] : {size_2d{2, 30}, {30, 2}, {0, 4}}) {
        const auto a = sample<double>(1, 7, inner);
        const auto b = sample<double>(2, other, inner);
        const auto c = sample<double>(3, other, 5);
        CHECK(fetched(chain.on(gpu())(a, b, c)) == tabulate(5, 7, [&](int r, int column) {
                  return total(b.extent(0), [&](int s) {
                      return c(s, r) * total(b.extent(1), [&](int t) { return a(column, t) * b(s, t); });
                  });
              }));
    }
}

TEST_CASE("a dense layer, whose relu keeps NaN") {
    check_dense_layer<float>(9, 16, 24);
    check_dense_layer<float>(5, 7, 3);
    check_dense_layer<Eigen::half>(16, 8, 24);
}

TEST_CASE("floats keep all their bits unless TF32 is asked for") {
    constexpr float barely_more = 1 + 0x1p-20F;
    matrix x(64, 64);
    matrix w(64, 64);
    for (int t = 0; t < 64; ++t) x(t, t) = barely_more, w(t, t) = 1;
    const floats bias(64);
    matrix y(64, 64);
    dense.on(gpu())(y, std::as_const(x), std::as_const(w), bias);
    CHECK(y(5, 5) == barely_more);
    dense.on(ml::cuda::executor{.stream = gpu().stream, .tf32 = true})(y, std::as_const(x), std::as_const(w), bias);
    CHECK(y(5, 5) == doctest::Approx(1));
    if (emulation::is_linked()) CHECK(y(5, 5) == 1);
}

EMULATED_TEST_CASE("a dense layer is one call of cuBLASLt, unless that declines or loses NaN") {
    check_dense_layer<float>(10, 16, 24);
    CHECK_COUNTED(launches, 0, CHECK_COUNTED(lt_matmuls, 1, check_dense_layer<float>(10, 16, 24)));
    {
        const emulation::scoped_switches declining({.lt_finds_no_algorithm = true});
        CHECK_COUNTED(cublas_calls, 1, check_dense_layer<float>(11, 16, 24));
    }
    for (const auto& [rows, fault] : {std::pair(13, emulation::switches{.lt_finds_a_bad_algorithm = true}),
                                      {10, {.lt_matmul_fails = true, .quiet = true}}}) {
        const emulation::scoped_switches failing(fault);
        CHECK_COUNTED(cublas_calls, 1, check_dense_layer<float>(rows, 16, 24));
    }
    const emulation::scoped_switches lossy({.lt_relu_zeroes_nan = true});
    CHECK_COUNTED(cublas_calls, 1, check_dense_layer<float>(12, 16, 24));
}

EMULATED_TEST_CASE("a dense layer of a new shape leaves its stream running, and is described once") {
    const ml::cuda::tensor<float, 2> x(14, 16), w(16, 24);
    const auto bias = on_device(sample(1, 24));
    ml::cuda::tensor<float, 2> y(14, 24);
    ml::cuda::pinned_tensor<float, 1> arrived(24);
    gpu().copy(arrived, bias);
    auto run = dense.on(gpu()).prepare(y, x, w, bias);
    CHECK_COUNTED(lt_descriptions, 0, CHECK_COUNTED(lt_matmuls, 2, run(), run()));
    // The stand-ins run only the work that is waited for.
    CHECK(std::ranges::count(arrived, 0.F) == 24);
    gpu().wait();
    CHECK(elements(arrived) == fetched(bias));
}

EMULATED_TEST_CASE("preparing reads no operand of a product whose bounds only a run can check") {
    constexpr auto layer = ml::kernel([](auto y, auto x, auto w, auto is_wanted, auto first) {
        ml::when(is_wanted(0) > 0,
                 [&] { y(i, j) = ml::relu(ml::sum(k, x(first + i.in(0, y.extent(0)), k) * w(k, j))); });
    });
    ml::cuda::tensor<float, 2> y(8, 8);
    const ml::cuda::tensor<float, 2> x(8, 8);
    const ml::cuda::tensor<int, 1> never(1);
    layer.on(gpu()).prepare(y, x, x, never, 1000)();
    CHECK_NOTHROW(gpu().wait());
}

TEST_CASE("seeded random convolutions, grouped ones too") {
    constexpr auto convolve =
        ml::kernel([](auto y, auto x, auto w, auto bias, auto stride, auto pad, auto end, auto dilation, auto groups) {
            using std::get;
            y = ml::conv(x, w, bias,
                         {.stride = {get<0>(stride), get<1>(stride)},
                          .pad = {get<0>(pad), get<1>(pad)},
                          .pad_end = {get<0>(end), get<1>(end)},
                          .dilation = {get<0>(dilation), get<1>(dilation)},
                          .groups = groups});
        });
    const auto check = [&](conv_tests::layer<float, 2> given) {
        convolve.on(gpu())(given.y.view(), given.x.view(), given.w.view(), given.bias.view(),
                           std::tuple_cat(given.stride), std::tuple_cat(given.pad), std::tuple_cat(given.pad_end),
                           std::tuple_cat(given.dilation), given.groups);
        CHECK(given.difference_from(given.expected(), 1e-6) == "");
    };
    // As in networks, which cuDNN takes unless they are plain products.
    conv_tests::dice random(1);
    for (const auto order : {conv_tests::order::channels_first, conv_tests::order::channels_last}) {
        for (const auto [taps, stride] : {size_2d{1, 1}, {1, 2}, {3, 1}, {3, 2}, {2, 3}}) {
            CAPTURE(taps);
            conv_tests::layer<float, 2> given;
            given.stride = {stride, stride}, given.dilation = {1, stride == 3 ? 2 : 1}, given.groups = stride;
            given.pad = given.pad_end = {taps / 2, taps / 2};
            given.allocate({2, 4 * stride, 7, 7}, {8 * stride, 4, taps, taps}, random, {order, order, order});
#if defined(MEMLET_HAS_CUDNN)
            CHECK_COUNTED(cudnn_convolutions, taps == 1 && stride == 1 ? 0 : 1, check(given));
            const emulation::scoped_switches declining({.cudnn_declines = true, .quiet = true});
#endif
            // One launch is for the bias.
            if (taps == 1 && stride == 1)
                CHECK_COUNTED(launches, 1, check(given));
            else
                check(given);
        }
    }
    for (int seed = 1; seed <= ml::testing::setting("MEMLET_SWEEP_LAYERS", 60); ++seed) {
        CAPTURE(seed);
        check(conv_tests::random_layer<float, 2>(seed, 8'000));
    }
}
