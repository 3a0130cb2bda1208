// Graphics: linear blend skinning of a mesh's positions, with four bones for each vertex.

#include "trial.hpp"

#include <cstdint>

struct Vertex {
    float position[3], weight[4];
    std::uint8_t bone[4];
};
MEMLET_STRUCT(Vertex, position, weight, bone);

namespace {

using namespace ml::indices;

constexpr auto skin = ml::kernel([](auto out, auto mesh, auto bones) {
    auto bone = mesh.bone(i, k);
    auto moved = ml::sum(l.in(0, 3), bones(bone, j, l) * mesh.position(i, l)) + bones(bone, j, 3);
    out(i, j) = ml::sum(k, mesh.weight(i, k) * moved);
});

void by_hand(float* __restrict out, const Vertex* mesh, const float* bones, int vertices) {
#pragma omp parallel for
    for (int at = 0; at < vertices; ++at) {
        const Vertex& vertex = mesh[at];
        const float *a = bones + 12 * vertex.bone[0], *b = bones + 12 * vertex.bone[1];
        const float *c = bones + 12 * vertex.bone[2], *d = bones + 12 * vertex.bone[3];
        const float wa = vertex.weight[0], wb = vertex.weight[1], wc = vertex.weight[2], wd = vertex.weight[3];
        float blend[12];
#pragma omp simd simdlen(4)
        for (int entry = 0; entry < 12; ++entry)
            blend[entry] = wa * a[entry] + wb * b[entry] + wc * c[entry] + wd * d[entry];
        for (int row = 0; row < 3; ++row)
            out[3 * at + row] = blend[4 * row] * vertex.position[0] + blend[4 * row + 1] * vertex.position[1] +
                                blend[4 * row + 2] * vertex.position[2] + blend[4 * row + 3];
    }
}

} // namespace

int main() {
    const int vertices = 300000, joints = 96;
    std::vector<Vertex> mesh(vertices);
    for (Vertex& vertex : mesh) {
        bench::fill_between(vertex.position, -1, 1);
        bench::fill_between(vertex.weight, 0, 0.5);
        bench::fill_between(vertex.bone, 0, joints);
    }
    ml::tensor<float, 3> bones(joints, 3, 4);
    ml::tensor<float, 2> out(vertices, 3), expected(vertices, 3);
    bench::fill_between(bones, -1, 1);

    const auto ours = [&] {
        skin(ml::view<ml::dynamic_extent, 3>(out), mesh, ml::view<ml::dynamic_extent, 3, 4>(bones));
    };
    const auto peer = [&] { by_hand(expected.data(), mesh.data(), bones.data(), vertices); };
    ours();
    peer();
    bench::require_close(out, expected, 1e-5);
    bench::race(ours, peer);
}
