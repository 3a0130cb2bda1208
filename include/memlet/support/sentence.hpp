#pragma once

// The text of an error that any call may throw. Each file that calls a kernel compiles the code that words it, and
// with std::string that took longer than the kernel.

#include <memlet/support/config.hpp>

#include <cstdint>
#include <cstdio>

namespace memlet::detail {

/// Only the library's own words and numbers go into one, so its room is enough.
class sentence {
public:
    MEMLET_COLD sentence& operator<<(const char* words) {
        while (*words != '\0' && length_ < room) letters_[length_++] = *words++;
        letters_[length_] = '\0';
        return *this;
    }

    MEMLET_COLD sentence& operator<<(std::int64_t number) {
        char digits[24];
        std::snprintf(digits, sizeof(digits), "%lld", static_cast<long long>(number));
        return *this << digits;
    }

    sentence& operator<<(const sentence& clause) { return *this << clause.text(); }

    const char* text() const { return letters_; }

private:
    static constexpr int room = 511;

    char letters_[room + 1] = {};
    int length_ = 0;
};

} // namespace memlet::detail
