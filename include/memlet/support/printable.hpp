#pragma once

// Text from outside, made fit for a message or a listing.

#include <memlet/support/isa.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace memlet::detail {

/// With U+FFFD for control characters and for bytes that are no UTF-8, which not every format can hold.
inline std::string printable(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        const auto byte = [&](std::size_t n) { return at + n < text.size() ? text[at + n] & 0xff : 0; };
        const std::size_t length = byte(0) < 0x80 ? 1 : byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
        int point = length == 1 ? byte(0) : byte(0) & (0x7f >> length);
        bool is_right = length == 1 || (byte(0) >= 0xc0 && byte(0) < 0xf8);
        for (std::size_t n = 1; n < length; ++n) {
            is_right = is_right && (byte(n) & 0xc0) == 0x80;
            point = (point << 6) | (byte(n) & 0x3f);
        }
        constexpr int least[] = {0, 0x20, 0xa0, 0x800, 0x10000};
        is_right = is_right && point >= least[length] && point != 0x7f && point <= 0x10ffff &&
                   (point < 0xd800 || point > 0xdfff) && (point | 1) != 0xffff;
        result += is_right ? text.substr(at, length) : "\xef\xbf\xbd";
        at += is_right ? length : 1;
    }
    return result;
}

/// Text from a file, as a message may show it.
inline std::string excerpt(std::string_view text, std::size_t most = 40) {
    return printable(text.substr(0, most)) + (text.size() > most ? "..." : "");
}

} // namespace memlet::detail
