#pragma once

// What each program of this folder needs: data, the check that both sides agree, and their timing.

#include "../figures.hpp"
#include "../values.hpp"

#include <memlet/memlet.hpp>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

// glibc has vector forms of these, but declares them only under -ffast-math.
#define VECTOR_FORMS(name)                                                                                             \
    _Pragma("omp declare simd notinbranch") double name(double) noexcept;                                              \
    _Pragma("omp declare simd notinbranch") float name##f(float) noexcept;
extern "C" {
VECTOR_FORMS(exp)
VECTOR_FORMS(log)
VECTOR_FORMS(log1p)
VECTOR_FORMS(sin)
VECTOR_FORMS(cos)
VECTOR_FORMS(tan)
VECTOR_FORMS(asin)
VECTOR_FORMS(acos)
VECTOR_FORMS(atan)
VECTOR_FORMS(tanh)
VECTOR_FORMS(erf)
VECTOR_FORMS(erfc)
VECTOR_FORMS(cbrt)
#undef VECTOR_FORMS
#pragma omp declare simd notinbranch
double pow(double, double) noexcept;
#pragma omp declare simd notinbranch
float powf(float, float) noexcept;
#pragma omp declare simd notinbranch
double atan2(double, double) noexcept;
#pragma omp declare simd notinbranch
float atan2f(float, float) noexcept;
}

namespace ml = memlet;

namespace bench {

/// Uniform values from `low` up to, but not including, `high`.
template <class Array> void fill_between(Array& array, double low, double high) {
    static std::mt19937 random(1);
    std::uniform_real_distribution<double> values(low, high);
    for (auto& element : array) element = std::remove_reference_t<decltype(element)>(values(random));
}

/// Runs the two in turn, and prints the median of the peer's time over ours, and the median times in milliseconds.
template <class Ours, class Peer> void race(const Ours& ours, const Peer& peer) {
    const auto milliseconds = [](const auto& work) {
        const auto start = std::chrono::steady_clock::now();
        work();
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    };
    std::vector<double> our_times;
    std::vector<double> peer_times;
    std::vector<double> ratios;
    for (int turn = 0; turn < 21; ++turn) {
        our_times.push_back(milliseconds(ours));
        peer_times.push_back(milliseconds(peer));
        ratios.push_back(peer_times.back() / our_times.back());
    }
    std::printf("%.2f %.3f %.3f\n", median(ratios), median(our_times), median(peer_times));
}

} // namespace bench
