#pragma once

// A C++ implementation of a kernel with its types erased, so that each can be compiled apart from the table.

#include <memlet/data/tensor.hpp>

#include <algorithm>
#include <any>
#include <complex>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace bench::npbench {

/// Flat copies of arrays, with the parts of complex numbers side by side.
using results = std::vector<memlet::tensor<double, 1>>;

template <class T, std::size_t Rank> void append(results& all, const memlet::tensor<T, Rank>& array) {
    if constexpr (std::is_same_v<T, std::complex<double>>)
        std::copy_n(reinterpret_cast<const double*>(array.data()), 2 * array.size(),
                    all.emplace_back(2 * array.size()).data());
    else
        std::copy_n(array.data(), array.size(), all.emplace_back(array.size()).data());
}

template <class... Arrays> void append(results& all, const std::tuple<Arrays...>& arrays) {
    std::apply([&](const auto&... array) { (append(all, array), ...); }, arrays);
}

/// Takes the tuple of arguments, and appends the arrays that the kernel returns to `returned` unless that is null.
using implementation = std::function<void(std::any& arguments, results* returned)>;

template <class Arguments, class Kernel> implementation erased(const Kernel& kernel) {
    return [kernel](std::any& arguments, [[maybe_unused]] results* returned) {
        auto& typed = std::any_cast<Arguments&>(arguments);
        if constexpr (std::is_void_v<decltype(std::apply(kernel, typed))>) {
            std::apply(kernel, typed);
        } else {
            const auto result = std::apply(kernel, typed);
            // Keeps the compiler from dropping the work of a call that is only timed.
            asm volatile("" : : "r"(&result) : "memory");
            if (returned != nullptr) append(*returned, result);
        }
    };
}

/// The kernels of the gallery that are linked into this program, by name.
inline std::map<std::string, implementation>& gallery_kernels() {
    static std::map<std::string, implementation> kernels;
    return kernels;
}

/// The last parameter, a maker of inputs, only gives the types of the arguments.
template <class Kernel, class Arguments, class... Sizes>
bool add_gallery_kernel(const char* name, const Kernel& kernel, Arguments (*)(Sizes...)) {
    return gallery_kernels().emplace(name, erased<Arguments>(kernel)).second;
}

} // namespace bench::npbench
