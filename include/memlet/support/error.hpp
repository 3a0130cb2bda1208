#pragma once

#include <memlet/support/isa.hpp>
#include <memlet/support/sentence.hpp>

#include <stdexcept>
#include <string>

namespace memlet {

/// Thrown for bad input at run time: extents, overlap, sizes and files.
class error : public std::runtime_error {
public:
    MEMLET_PER_ISA explicit error(const std::string& cause) : std::runtime_error("memlet: " + cause) {}
    explicit error(const detail::sentence& cause)
        : std::runtime_error((detail::sentence() << "memlet: " << cause).text()) {}
};

} // namespace memlet
