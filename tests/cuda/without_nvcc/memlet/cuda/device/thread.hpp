#pragma once

// Takes the place of the library's thread context, so that other compilers can check the code that uses it. None of it
// is ever run.

#include <memlet/cuda/device/limits.hpp>
#include <memlet/support/config.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda::thread {

int index();
int block_threads();
int block();
int blocks();
std::byte* shared();

void sync_warp(unsigned lanes);
void sync_block();
void sync_grid();
unsigned shuffle_xor(unsigned lanes, unsigned word, int distance);
unsigned shuffle(unsigned lanes, unsigned word, int lane);

void store_16_bytes(void* address, const unsigned (&words)[4]);
unsigned high_product(unsigned a, unsigned b);
int low_word(std::int64_t number);
template <class T> T load_read_only(const T* address);
template <class T> void atomic_add(T* address, T value);
template <class Word> Word compare_and_swap(Word* address, Word expected, Word desired);
template <class Word> Word atomic_load(const Word* address);
template <class Word> void atomic_store(Word* address, Word value);

template <class Body> void kernel(const Body body) { body(); }
template <class Body> const void* kernel_for() { return reinterpret_cast<const void*>(&kernel<Body>); }

} // namespace memlet::detail::cuda::thread
