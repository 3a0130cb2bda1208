#pragma once

// Identifiers for users' names, in languages that allow only ASCII letters, digits and underscores.

#include <memlet/support/containers.hpp>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace memlet::detail {

class identifier_pool {
public:
    /// As much of `name` as can be kept. It starts with a letter, does not end in an underscore, and with any of the
    /// suffixes gives an identifier that the pool has not given before.
    std::string stem_for(std::string_view name, std::initializer_list<std::string_view> suffixes = {""}) {
        const std::string wanted = simplified(name);
        std::string stem = wanted;
        const auto is_taken = [&](std::string_view suffix) { return taken_.contains(stem + std::string(suffix)); };
        for (int n = 2; std::ranges::any_of(suffixes, is_taken); ++n) stem = wanted + "_" + std::to_string(n);
        for (const std::string_view suffix : suffixes) taken_.push(stem + std::string(suffix));
        return stem;
    }

private:
    static std::string simplified(std::string_view name) {
        const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
        std::string result;
        for (const char c : name) {
            if (is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'))
                result += c;
            else if (!result.empty() && result.back() != '_')
                result += '_';
        }
        if (result.ends_with('_')) result.pop_back();
        return result.empty() || is_digit(result[0]) ? "n" + result : result;
    }

    list<std::string> taken_;
};

} // namespace memlet::detail
