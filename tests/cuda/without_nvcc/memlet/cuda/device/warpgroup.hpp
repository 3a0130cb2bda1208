#pragma once

// As thread.hpp, beside this file.

namespace memlet::detail::cuda::warpgroup {

inline constexpr bool is_there = true;

struct descriptor {
    explicit descriptor(const void* start);
    descriptor after(int bytes) const;
};

void publish_shared();
void open_batch();
void close_batch();
template <int Running> void await();
template <int Parts> void pin(float (&c)[Parts][4]);
template <class Half, bool Adds, bool ByRows> void start_product(float (*c)[4], const unsigned (&a)[4], descriptor b);
template <class Half, bool Adds, bool ByRows> void start_product(float (*c)[4], descriptor a, descriptor b);

} // namespace memlet::detail::cuda::warpgroup
