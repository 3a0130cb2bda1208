// One block of a transformer: causal attention and a feed-forward layer, each after a norm.

#include "side.hpp"

using namespace gradients;

constexpr auto normed(auto x) { return x / ml::sqrt(ml::mean(ml::keep<1>, x * x) + 1e-6); }

constexpr auto objective = ml::kernel([](auto wq, auto wk, auto wv, auto wo, auto up, auto down, auto x) {
    constexpr ml::index<"head"> h;
    auto in = normed(x);
    const auto heads = [&](auto w) { return ml::map(h, i, k, ml::sum(l, in(i, l) * w(l, h, k))); };
    auto score = ml::where(j <= i, ml::sum(k, heads(wq)(h, i, k) * heads(wk)(h, j, k)) / 8, -1e30);
    auto e = ml::exp(score - ml::max_of(j, score));
    auto mixed = ml::map(i, h, k, ml::sum(j, e / ml::sum(j, e) * heads(wv)(h, j, k)));
    auto y = x + ml::map(i, l, ml::sum(h, k, mixed(i, h, k) * wo(h, k, l)));
    auto wide = ml::matmul(normed(y), up);
    auto z = y + ml::matmul(wide * ml::sigmoid(wide), down);
    return ml::mean(z * z);
});

int main(int /*argc*/, char** argv) {
    const folder in{argv[1]};
    return serve<0, 1, 2, 3, 4, 5, 6>(in, objective, in.load<float, 3>("wq"), in.load<float, 3>("wk"),
                                      in.load<float, 3>("wv"), in.load<float, 3>("wo"), in.load<float, 2>("up"),
                                      in.load<float, 2>("down"), in.load<float, 2>("x"));
}
