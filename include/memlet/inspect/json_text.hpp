#pragma once

// JSON values, built as text.

#include <memlet/inspect/subject.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace memlet::detail::json {

inline std::string string_of(std::string_view text) {
    std::string result = "\"";
    for (const char letter : printable(text)) (letter == '"' || letter == '\\' ? result += '\\' : result) += letter;
    return result + '"';
}

/// `spell` gives the text of each item.
template <class Items, class Spell> std::string array_of(const Items& items, const Spell& spell) {
    std::string text;
    for (const auto& item : items) append(text, ", ", spell(item));
    return "[" + text + "]";
}

class object {
public:
    /// `value` is JSON.
    object& add(std::string_view key, std::string_view value) {
        append(text_, ", ", string_of(key).append(": ").append(value));
        return *this;
    }
    object& add_text(std::string_view key, std::string_view text) { return add(key, string_of(text)); }
    object& add_integer(std::string_view key, std::int64_t value) { return add(key, std::to_string(value)); }

    std::string text() const { return "{" + text_ + "}"; }

private:
    std::string text_;
};

} // namespace memlet::detail::json
