#pragma once

// Graphs that are built at run time, ready to be shown, and the programs that read what is made of them.

#include "passes/random_program.hpp"
#include "passes/traced.hpp"

#include <memlet/inspect/subject.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace memlet::testing {

/// With no arguments, its sizes stay symbols. Only their extents matter, and the values of integers.
subject shown(const program& code, const std::vector<numbers>& arguments = {});

template <class... Options> program with(program code, Options... /*options*/) {
    (Options::add_to(code.asked), ...);
    return code;
}

/// A name that every format has to escape.
inline constexpr auto awkward_names = argument_names<"a\"\\N<b>&amp;", "größe \xff\n">;

/// Programs of every kind and for both targets, with those that have a mistake left out.
void for_random_programs(int seeds, const std::function<void(const random_program&)>& visit);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_installed(const std::string& tool);

/// What a shell command prints if it is given `input` in the file `$file`, and then "failed" if it does.
std::string output_of(const std::string& command, const std::string& input);

} // namespace memlet::testing
