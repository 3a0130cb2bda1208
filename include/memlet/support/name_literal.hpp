#pragma once

#include <memlet/support/isa.hpp>

#include <cstddef>

namespace memlet::detail {

/// A name as a template argument.
template <std::size_t Size> struct name_literal {
    char letters[Size]{};

    constexpr name_literal(const char (&text)[Size]) {
        for (std::size_t n = 0; n < Size; ++n) letters[n] = text[n];
    }
};

} // namespace memlet::detail
