// A scalar function of the user's own: it fuses with its neighbours as a built-in one does.

#include <memlet/memlet.hpp>

#include <cmath>
#include <concepts>
#include <iostream>
#include <vector>

namespace ml = memlet;

template <> struct ml::user_function<"huber"> {
    template <std::floating_point T> static T apply(T error, T delta) {
        const T size = std::abs(error);
        return size <= delta ? size * size / 2 : delta * (size - (delta / 2));
    }
};

constexpr auto loss = ml::kernel([](auto found, auto wanted) { return ml::sum(ml::call<"huber">(found - wanted, 2)); });

int main() {
    const std::vector<float> found{1, 5, -3};
    const std::vector<float> wanted{2, 0, -3};
    std::cout << "loss " << loss(found, wanted) << '\n';
}
