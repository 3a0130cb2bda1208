#pragma once

// Takes the place of CUB's sort, so that other compilers can check the code that uses it. It is never run.

#include <memlet/support/config.hpp>

namespace memlet::detail::cuda::thread {

template <class Item, int Count, class Precedes> void sort_block(Item (&items)[Count], Precedes precedes) {
    static_cast<void>(precedes(items[0], items[1]));
}

} // namespace memlet::detail::cuda::thread
