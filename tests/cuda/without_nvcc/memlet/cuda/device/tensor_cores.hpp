#pragma once

// As thread.hpp, beside this file.

#include <cstddef>

namespace memlet::detail::cuda::thread {

std::byte* aligned_shared(int start, unsigned alignment);
void start_copy(void* to, const void* from, bool is_read);
void finish_copies();
template <bool Transposed> void load_matrices(unsigned (&words)[4], const void* row);
template <class Half> void multiply_add(float (&c)[4], const unsigned (&a)[4], unsigned upper_b, unsigned lower_b);
template <class Half> unsigned rounded_pair(float first, float second);
float quick_exp2(float exponent);
template <class T> void settle(T& value);
float difference(float a, float b);

} // namespace memlet::detail::cuda::thread
