#pragma once

// Parses JSON within limits, and reads typed values from it. Every error says where it is.

#include <memlet/inspect/subject.hpp>
#include <memlet/support/error.hpp>
#include <memlet/support/json_text.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memlet::detail::json {

inline constexpr std::size_t max_text_bytes = std::size_t{1} << 25;
inline constexpr int value_bits = 20;
inline constexpr int max_values = 1 << value_bits;

[[noreturn]] inline void refuse(const std::string& path, const std::string& cause) {
    throw error("cannot load the graph: " + (path.empty() ? "" : "at " + path + ": ") + cause);
}

inline nlohmann::json parse(std::string_view text) {
    if (text.size() > max_text_bytes) refuse("", "a file may have at most 32 MiB");
    return parse_json(text, value_bits, refuse);
}

/// A part of a document, and the way to it.
class value {
public:
    value(const nlohmann::json& part, std::string path) : part_(&part), path_(std::move(path)) {}

    void require(bool holds, std::string_view cause) const {
        if (!holds) refuse(path_, std::string(cause));
    }

    bool is_list() const { return part_->is_array(); }
    bool is_object() const { return part_->is_object(); }

    std::int64_t integer() const {
        if (part_->is_string()) return spelled<std::int64_t>("expected an integer");
        require(part_->is_number_integer(), "expected an integer");
        require(!part_->is_number_unsigned() || part_->get<std::int64_t>() >= 0, "expected an integer below 2^63");
        return part_->get<std::int64_t>();
    }

    int between(int first, int last) const {
        const std::int64_t found = integer();
        if (found < first || found > last)
            refuse(path_, std::to_string(found) +
                              (last < first ? " refers to something of which there is none"
                                            : " is not from " + std::to_string(first) + " to " + std::to_string(last)));
        return static_cast<int>(found);
    }

    int below(int count) const { return between(0, count - 1); }

    std::int64_t bits_of_real() const {
        return std::bit_cast<std::int64_t>(part_->is_number() ? part_->get<double>()
                                                              : spelled<double>("expected a real"));
    }

    bool truth() const {
        require(part_->is_boolean(), "expected true or false");
        return part_->get<bool>();
    }

    std::string text(std::size_t most = 1000) const {
        require(part_->is_string(), "expected a string");
        const auto& found = part_->get_ref<const std::string&>();
        if (found.size() > most) refuse(path_, "expected at most " + std::to_string(most) + " bytes");
        return printable(found);
    }

    /// The position of a string among `words`.
    template <class Enum> Enum word(std::span<const std::string_view> words) const {
        const std::string found = text();
        const auto match = std::ranges::find(words, found);
        if (match == words.end() || found.empty()) refuse(path_, "'" + excerpt(found) + "' is not known here");
        return static_cast<Enum>(match - words.begin());
    }

    std::vector<value> items(int least, int most) const {
        require(is_list(), "expected a list");
        if (std::cmp_less(part_->size(), least) || std::cmp_greater(part_->size(), most))
            refuse(path_, "expected " + (least == most ? "" : std::to_string(least) + " to ") + std::to_string(most) +
                              " items, not " + std::to_string(part_->size()));
        std::vector<value> all;
        for (const nlohmann::json& item : *part_) all.emplace_back(item, path_ + "/" + std::to_string(all.size()));
        return all;
    }

private:
    friend class fields;

    template <class Number> Number spelled(std::string_view expectation) const {
        require(part_->is_string(), expectation);
        const auto& digits = part_->get_ref<const std::string&>();
        Number found{};
        const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), found);
        require(failure == std::errc{} && end == digits.data() + digits.size(), expectation);
        return found;
    }

    const nlohmann::json* part_;
    std::string path_;
};

/// The members of an object. One that nobody asks for is an error, since a misspelt key would change the results.
class fields {
public:
    explicit fields(value whole) : whole_(std::move(whole)) {
        whole_.require(whole_.is_object(), "expected an object");
    }

    void require(bool holds, std::string_view cause) const { whole_.require(holds, cause); }

    std::optional<value> find(std::string_view key) {
        const auto member = whole_.part_->find(std::string(key));
        if (member == whole_.part_->end()) return {};
        asked_.push_back(key);
        return value(*member, whole_.path_ + "/" + std::string(key));
    }

    value operator[](std::string_view key) {
        std::optional<value> member = find(key);
        if (!member) refuse(whole_.path_, "'" + std::string(key) + "' is missing");
        return *std::move(member);
    }

    bool flag(std::string_view key) {
        const std::optional<value> member = find(key);
        return member && member->truth();
    }

    /// It is `first` if it is left out.
    int from(std::string_view key, int first, int last = std::numeric_limits<int>::max()) {
        const std::optional<value> member = find(key);
        return member ? member->between(first, last) : first;
    }

    /// It is the first of `words` if it is left out.
    template <class Enum> Enum word(std::string_view key, std::span<const std::string_view> words) {
        const std::optional<value> member = find(key);
        return member ? member->word<Enum>(words) : Enum{};
    }

    /// It is empty if it is left out.
    std::vector<value> items(std::string_view key, int most) {
        const std::optional<value> member = find(key);
        return member ? member->items(0, most) : std::vector<value>{};
    }

    void finish() const {
        for (auto member = whole_.part_->begin(); member != whole_.part_->end(); ++member)
            if (std::ranges::find(asked_, member.key()) == asked_.end())
                refuse(whole_.path_, "'" + excerpt(member.key()) + "' does not belong here");
    }

private:
    value whole_;
    std::vector<std::string_view> asked_;
};

} // namespace memlet::detail::json
