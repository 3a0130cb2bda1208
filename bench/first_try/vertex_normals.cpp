// Geometry processing: the unit normal at each vertex of a mesh, from the triangles around it.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int side = 400, vertices = side * side, faces = 2 * (side - 1) * (side - 1);

constexpr auto shade = ml::kernel([](auto normal, auto point, auto corner) {
    auto edge = [&](auto to, auto axis) { return point(corner(n, to), axis % 3) - point(corner(n, 0), axis % 3); };
    auto cross = ml::map(n, k.in(0, 3), edge(1, k + 1) * edge(2, k + 2) - edge(1, k + 2) * edge(2, k + 1));
    normal = 0;
    normal(corner(n, j), k) += cross(n, k);
    normal(i, k) /= ml::sqrt(ml::sum(l, normal(i, l) * normal(i, l)));
});

void by_hand(double* __restrict normal, const double* point, const int* corner) {
    std::fill_n(normal, 3 * vertices, 0);
    for (const int* face = corner; face < corner + 3 * faces; face += 3) {
        double a[3], b[3];
        for (int axis = 0; axis < 3; ++axis) {
            a[axis] = point[3 * face[1] + axis] - point[3 * face[0] + axis];
            b[axis] = point[3 * face[2] + axis] - point[3 * face[0] + axis];
        }
        const double cross[] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
        for (int at = 0; at < 3; ++at)
            for (int axis = 0; axis < 3; ++axis) normal[3 * face[at] + axis] += cross[axis];
    }
#pragma omp parallel for simd
    for (std::int64_t vertex = 0; vertex < vertices; ++vertex) {
        double* v = normal + 3 * vertex;
        const double scale = 1 / std::sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
        v[0] *= scale, v[1] *= scale, v[2] *= scale;
    }
}

} // namespace

int main() {
    ml::tensor<double, 2> point(vertices, 3), normal = point, expected = point;
    ml::tensor<int, 2> corner(faces, 3);
    bench::fill_between(point, 0, 0.3);
    int* next = corner.data();
    for (int at = 0; at < vertices; ++at) {
        const int row = at / side, column = at % side;
        point(at, 0) += column, point(at, 1) += row;
        if (row == side - 1 || column == side - 1) continue;
        for (const int offset : {0, 1, side, 1, side + 1, side}) *next++ = at + offset;
    }

    const auto ours = [&] { shade(normal, point, corner); };
    const auto peer = [&] { by_hand(expected.data(), point.data(), corner.data()); };
    ours();
    peer();
    bench::require_close(normal, expected, 1e-12);
    bench::race(ours, peer);
}
