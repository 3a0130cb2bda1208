#pragma once

// The words of PTX, and the few phrases that both a module and a function have.

#include "instruction.hpp"

#include <cctype>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace memlet::testing::emulation::ptx {

/// A name, a directive and an opcode with its modifiers are one token each. Comments and strings are dropped.
inline std::vector<std::string_view> tokens_of(std::string_view text) {
    const auto is_in_word = [&](std::size_t at) {
        return std::isalnum(static_cast<unsigned char>(text[at])) != 0 ||
               std::string_view("_$.%-").find(text[at]) != text.npos || text.substr(at, 2) == "::" ||
               (at > 0 && text.substr(at - 1, 2) == "::");
    };
    std::vector<std::string_view> tokens;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
        end = at + 1;
        if (text.substr(at, 2) == "//") {
            end = text.find('\n', at);
        } else if (text[at] == '"') {
            end = text.find('"', at + 1) + 1;
        } else if (std::isspace(static_cast<unsigned char>(text[at])) == 0) {
            while (is_in_word(at) && end < text.size() && is_in_word(end)) ++end;
            tokens.push_back(text.substr(at, end - at));
        }
    }
    return tokens;
}

inline bool is_number(std::string_view token) {
    return token[0] == '-' || std::isdigit(static_cast<unsigned char>(token[0])) != 0;
}

/// nvcc writes a real as its bits, after `0f` or `0d`.
inline word number_in(std::string_view token) {
    if (token[0] == '-') return -number_in(token.substr(1));
    const bool is_real = token.size() > 2 && token[0] == '0' && std::string_view("fFdD").find(token[1]) != token.npos;
    return std::strtoull(std::string(token.substr(is_real ? 2 : 0)).c_str(), nullptr, is_real ? 16 : 0);
}

inline std::optional<data_type> type_named(std::string_view name) {
    using enum data_type::kind;
    if (name == "pred") return data_type{unsigned_integer, 1};
    if (name == "bf16") return data_type{bfloat, 16};
    if (name.size() < 2 || name.find_first_of("busf") != 0 || name.find_first_not_of("0123456789", 1) != name.npos)
        return {};
    return data_type{name[0] == 'f'   ? real
                     : name[0] == 's' ? signed_integer
                                      : unsigned_integer,
                     static_cast<int>(number_in(name.substr(1)))};
}

struct declaration {
    std::string_view name;
    std::size_t element_bytes = 1, bytes = 0;
};

struct token_reader {
    std::span<const std::string_view> tokens;
    std::size_t position = 0;

    std::string_view peek(std::size_t ahead = 0) const {
        if (position + ahead >= tokens.size()) throw fault{"the PTX ends too early"};
        return tokens[position + ahead];
    }
    std::string_view next() { return peek(), tokens[position++]; }
    bool accept(std::string_view wanted) { return peek() == wanted && (++position, true); }

    /// Such as `.align 4 .b8 name[16]`.
    declaration next_declaration() {
        declaration found;
        while (peek()[0] == '.') {
            const std::string_view directive = next().substr(1);
            if (directive == "align") next();
            if (const auto type = type_named(directive)) found.element_bytes = type->bytes();
        }
        found.name = next();
        found.bytes = found.element_bytes;
        if (accept("[")) found.bytes *= peek() == "]" ? 0 : number_in(next()), next();
        return found;
    }
};

} // namespace memlet::testing::emulation::ptx
