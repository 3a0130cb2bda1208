#pragma once

#include "instruction.hpp"

#include <cstddef>
#include <map>
#include <string_view>
#include <vector>

namespace memlet::testing::emulation::ptx {

/// The PTX of one source file. Its text must outlive it.
class module {
public:
    explicit module(std::string_view text);

    bool defines(std::string_view name) const { return definitions_.contains(name); }
    /// Parsed when it is first asked for.
    const function& function_named(std::string_view name);

    /// Whether these bytes lie in one of its global or constant variables.
    bool owns(word address, std::size_t bytes) const;
    std::size_t static_shared_bytes() const { return static_shared_bytes_; }

private:
    friend class function_parser;

    word place_in_shared_memory(std::size_t bytes);

    std::vector<std::string_view> tokens_;
    std::map<std::string_view, std::size_t> definitions_; // the token after `.entry` or `.func`
    std::map<std::string_view, function> functions_;
    std::map<std::string_view, word> addresses_;
    std::vector<std::vector<std::byte>> variables_;
    std::size_t static_shared_bytes_ = 0;
};

} // namespace memlet::testing::emulation::ptx
