// Robotics: where the tip of an arm of six joints is in each of many poses, from its Denavit-Hartenberg table.

#include "trial.hpp"

namespace {

using namespace ml::indices;

constexpr int poses = 200000, joints = 6;

constexpr auto reach = ml::kernel([](auto tip, auto angle, auto length, auto offset, auto twist) {
    auto x = ml::let(n, angle.constant(0.0F));
    auto y = ml::let(n, angle.constant(0.0F));
    auto z = ml::let(n, angle.constant(0.0F));
    for (int joint = joints - 1; joint >= 0; --joint) {
        auto along = x + length(joint);
        auto aside = ml::cos(twist(joint)) * y - ml::sin(twist(joint)) * z;
        z = ml::sin(twist(joint)) * y + ml::cos(twist(joint)) * z + offset(joint);
        x = ml::cos(angle(n, joint)) * along - ml::sin(angle(n, joint)) * aside;
        y = ml::sin(angle(n, joint)) * along + ml::cos(angle(n, joint)) * aside;
    }
    tip(n, 0) = x;
    tip(n, 1) = y;
    tip(n, 2) = z;
});

void by_hand(float* __restrict tip, const float* angle, const float* length, const float* offset, const float* twist) {
    constexpr int block = 64;
    float twist_cos[joints], twist_sin[joints];
    for (int joint = 0; joint < joints; ++joint)
        twist_cos[joint] = std::cos(twist[joint]), twist_sin[joint] = std::sin(twist[joint]);
#pragma omp parallel for
    for (std::int64_t first = 0; first < poses; first += block) {
        // Two loops, as GCC would join the calls into one that has no vector form.
        float cosine[block * joints], sine[block * joints];
#pragma omp simd
        for (int at = 0; at < block * joints; ++at) cosine[at] = cosf(angle[first * joints + at]);
#pragma omp simd
        for (int at = 0; at < block * joints; ++at) sine[at] = sinf(angle[first * joints + at]);
        float x[block] = {}, y[block] = {}, z[block] = {};
        for (int joint = joints - 1; joint >= 0; --joint)
#pragma omp simd
            for (int at = 0; at < block; ++at) {
                const float along = x[at] + length[joint], aside = twist_cos[joint] * y[at] - twist_sin[joint] * z[at];
                z[at] = twist_sin[joint] * y[at] + twist_cos[joint] * z[at] + offset[joint];
                x[at] = cosine[at * joints + joint] * along - sine[at * joints + joint] * aside;
                y[at] = sine[at * joints + joint] * along + cosine[at * joints + joint] * aside;
            }
        float* to = tip + 3 * first;
        for (int at = 0; at < block; ++at) to[3 * at] = x[at], to[3 * at + 1] = y[at], to[3 * at + 2] = z[at];
    }
}

} // namespace

int main() {
    ml::tensor<float, 2> angle(poses, joints), tip(poses, 3), expected = tip;
    std::vector<float> length(joints), offset(joints), twist(joints);
    bench::fill_between(angle, -3, 3);
    for (auto* column : {&length, &offset, &twist}) bench::fill_between(*column, -1, 1);

    const auto ours = [&] { reach(tip, angle, length, offset, twist); };
    const auto peer = [&] { by_hand(expected.data(), angle.data(), length.data(), offset.data(), twist.data()); };
    ours();
    peer();
    bench::require_close(tip, expected, 1e-5);
    bench::race(ours, peer);
}
