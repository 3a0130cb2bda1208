#pragma once

// A case is a comment "error: <sentence>", with a MISTAKE on the line below it. check.cmake compiles each file with
// and without its mistakes. A compiler reports each instantiation once, so no two cases may share the failing one.

#include <memlet/memlet.hpp>

#include <array>
#include <complex>
#include <vector>

#if defined(WITH_MISTAKES)
#define MISTAKE(...) __VA_ARGS__
#else
#define MISTAKE(...) static_cast<void>(0)
#endif

namespace ml = memlet;
using namespace ml::indices;

extern ml::tensor<float, 1> u, v;
extern ml::tensor<float, 2> matrix;
extern ml::tensor<int, 1> integers;
extern ml::tensor<std::complex<float>, 1> complexes;
extern std::array<float, 3> three;
extern std::array<float, 4> four;
