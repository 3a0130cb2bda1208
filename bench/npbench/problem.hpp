#pragma once

// A kernel of NPBench at one size: its arguments, and the loops that it is compared with.

#include "../python_peer.hpp"
#include "implementation.hpp"

#include <any>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace bench::npbench {

/// Refers to one member of the tuple of arguments.
struct argument {
    std::span<std::byte> bytes;
    std::function<void(const std::filesystem::path&)> save;
    std::function<void(results&)> append_to;
};

struct problem {
    std::string name;
    written_arguments written;
    double tolerance; // relative to the largest element of each result
    std::function<std::any()> make_arguments;
    std::vector<argument> (*list_arguments)(std::any&);
    implementation loops;
};

std::vector<problem> preset_m();

} // namespace bench::npbench
