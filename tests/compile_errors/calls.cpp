// Mistakes in making and calling a kernel, and in single statements.

#include "mistakes.hpp"

/// What marks an array as being in device memory, with no need for the CUDA toolkit.
struct on_a_device {
    friend on_a_device device_view(on_a_device array) { return array; }
    friend ml::array_view<float, 1> device_addresses(on_a_device /*array*/) { return ml::view(u.data(), {1}); }
};

void kernels() {
    // error: an argument is in device memory
    MISTAKE(ml::kernel([](auto) {})(on_a_device{}));
    const float scale = u(0);
    // error: a kernel cannot capture
    MISTAKE(ml::kernel([scale](auto x) { x *= scale; })(u));
    // error: a kernel returns nothing, a value, or a tuple or struct of values
    MISTAKE(ml::kernel([](auto) { return "text"; })(u));
    // error: an argument must be an array, a number, or a tuple or struct of them
    MISTAKE(ml::kernel([](auto) {})(std::tuple{1, nullptr}));
    // error: so use std::vector<std::uint8_t>
    MISTAKE(ml::kernel([](auto) {})(std::vector<bool>(3)));
    // error: in_member<3>, .*in_argument<2>
    MISTAKE(ml::kernel([](auto, auto) {})(u, std::tuple{1, 2, u.data()}));
    // error: these rows lie apart in memory
    MISTAKE(ml::kernel([](auto) {}).prepare(ml::fixed(std::vector<std::vector<int>>(3))));
    // error: numbers are bool, integers of up to 64 bits
    MISTAKE(ml::view(std::array<long double, 3>{}));
    // error: it needs one auto parameter for each
    MISTAKE(ml::kernel([](auto, auto) {})(u));
    constexpr auto swaps = ml::kernel([](auto a, auto b) {
        // error: std_swap_on_places_is_an_error
        MISTAKE(std::swap(a, b));
    });
    // error: the body of a kernel must be constexpr
    swaps(u, v);
    constexpr auto swaps_constants = ml::kernel([](const auto a, const auto b) {
        // error: std_swap_on_places_is_an_error
        MISTAKE(std::swap(a, b));
    });
    swaps_constants(u, v);
}

struct undeclared {
    float x;
};
struct linked {
    float value;
    const float* next;
};
struct wave {
    std::complex<double> amplitude;
    double potential;
};
struct point {
    float x, y;
};
struct swapped {
    float y, x;
};
MEMLET_STRUCT(linked, value, next);
MEMLET_STRUCT(wave, amplitude, potential);
MEMLET_STRUCT(point, x, y);
MEMLET_STRUCT(swapped, y, x);

void structs() {
    // error: declare the members of this struct with MEMLET_STRUCT
    MISTAKE(ml::kernel([](auto) {})(std::vector<undeclared>(3)));
    // error: in_member_named<.*in_argument<1>.*a pointer has no extents|a pointer has no extents.*in_member_named<
    MISTAKE(ml::kernel([](auto) {})(linked{}));
    // error: only structs of numbers and fixed-size arrays make an array
    MISTAKE(ml::kernel([](auto) {})(std::vector<linked>(3)));
    // error: must be a multiple of that of each of its numbers
    MISTAKE(ml::kernel([](auto) {})(std::vector<wave>(3)));
    // error: this statement writes to an argument that is const
    ml::kernel([]([[maybe_unused]] auto p) { MISTAKE(p.x = 0); })(std::vector<point>(3));
    // error: structs with the same names in the same order
    MISTAKE(ml::for_each([](auto, auto) {}, point{}, swapped{}));
}

void statements() {
    [[maybe_unused]] auto front = ml::view(u), back = ml::view(v);
    // error: views cannot be swapped
    MISTAKE(std::swap(front, back));
    // error: ml::view of a temporary that owns its elements would dangle
    MISTAKE(ml::view(std::vector<int>(3)));
    // error: only an array, a number or an expression of them can be assigned to an array
    MISTAKE(ml::view(u) = nullptr);
    // error: a value cannot be assigned to
    MISTAKE(u + v = 0);
    // error: needs ml::cast
    MISTAKE(integers = u * 2);
    // error: too few subscripts
    MISTAKE(u(0) = ml::eval(ml::sum(i, matrix(i))));
    // error: this operation is not defined for complex numbers
    MISTAKE(ml::floor(std::complex(1.0, 2.0)));
    // error: the value has more axes than the array
    MISTAKE(u = matrix);
}
