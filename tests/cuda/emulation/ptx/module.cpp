#include "module.hpp"

#include "tokens.hpp"

#include <algorithm>
#include <cstring>

namespace memlet::testing::emulation::ptx {
namespace {

/// Reads what follows a variable's declaration, up to its semicolon.
std::vector<std::byte> initial_value(const declaration& declared, token_reader& in) {
    std::vector<std::byte> bytes(declared.bytes);
    std::size_t filled = 0;
    for (std::string_view token = in.next(); token != ";"; token = in.next()) {
        if (!is_number(token) || filled == bytes.size()) continue;
        const word value = number_in(token);
        std::memcpy(&bytes[filled], &value, declared.element_bytes);
        filled += declared.element_bytes;
    }
    return bytes;
}

} // namespace

module::module(std::string_view text) :tokens_(tokens_of(text)) {
    for (token_reader in{tokens_}; in.position < tokens_.size();) {
        const std::string_view token = in.next();
        if (token == ".entry" || token == ".func") {
            const std::size_t start = in.position;
            if (in.accept("("))
                while (in.next() != ")") {
                }
            const std::string_view name = in.next();
            while (in.peek() != "{" && in.peek() != ";") in.next();
            if (in.next() == ";") continue;
            definitions_[name] = start;
            for (int depth = 1; depth > 0; in.next()) depth += in.peek() == "{" ? 1 : in.peek() == "}" ? -1 : 0;
        } else if (token == ".shared") {
            const declaration declared = in.next_declaration();
            addresses_[declared.name] = declared.bytes == 0 ? 0 : place_in_shared_memory(declared.bytes);
        } else if (token == ".global" || token == ".const") {
            const declaration declared = in.next_declaration();
            addresses_[declared.name] =
                reinterpret_cast<word>(variables_.emplace_back(initial_value(declared, in)).data());
        }
    }
}

bool module::owns(word address, std::size_t bytes) const {
    return std::ranges::any_of(variables_, [&](const std::vector<std::byte>& each) {
        const word offset = address - reinterpret_cast<word>(each.data());
        return offset < each.size() && offset + bytes <= each.size();
    });
}

word module::place_in_shared_memory(std::size_t bytes) {
    const word start = static_shared_start + static_shared_bytes_;
    static_shared_bytes_ += (bytes + 15) / 16 * 16;
    return start;
}

} // namespace memlet::testing::emulation::ptx
