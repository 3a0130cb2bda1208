#pragma once

// Parses JSON within limits. Only the headers that need nlohmann-json may come here.

#include <memlet/support/printable.hpp>

#include <nlohmann/json.hpp>

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memlet::detail {

/// Throws. `place` is the way to a value, or empty.
using json_refusal = std::function<void(const std::string& place, const std::string& cause)>;

/// Goes over the text before anything is built from it. The parser itself takes any depth, and a repeated key.
class json_screener final : public nlohmann::json_sax<nlohmann::json> {
public:
    json_screener(int value_bits, json_refusal refuse) : value_bits_(value_bits), refuse_(std::move(refuse)) {}

    bool null() override { return count(); }
    bool boolean(bool /*value*/) override { return count(); }
    bool number_integer(number_integer_t /*value*/) override { return count(); }
    bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
    bool string(string_t& /*value*/) override { return count(); }
    bool binary(binary_t& /*value*/) override { return count(); }
    bool start_object(std::size_t /*size*/) override { return open(); }
    bool start_array(std::size_t /*size*/) override { return open(); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool key(string_t& name) override {
        levels_.back().key = excerpt(name);
        if (!levels_.back().keys.insert(name).second) refuse_(path(), "this key is given twice");
        return true;
    }

    bool parse_error(std::size_t /*byte*/, const std::string& /*token*/,
                     const nlohmann::json::exception& why) override {
        const std::string_view message = why.what();
        refuse_(path(), excerpt(message.substr(message.find("] ") + 2), 200));
        return false;
    }

private:
    static constexpr std::size_t max_nesting = 16;

    struct level {
        std::set<std::string> keys;
        std::string key;
        int items = 0;
    };

    bool count() {
        if (!levels_.empty()) ++levels_.back().items;
        if (++values_ > 1 << value_bits_)
            refuse_(path(), "a file may hold at most 2^" + std::to_string(value_bits_) + " values");
        return true;
    }

    bool open() {
        count();
        if (levels_.size() == max_nesting) refuse_(path(), "values may be nested at most 16 deep");
        levels_.emplace_back();
        return true;
    }

    bool close() {
        levels_.pop_back();
        return true;
    }

    std::string path() const {
        std::string text;
        for (const level& open : levels_)
            if (open.items > 0 || !open.keys.empty())
                text += '/' + (open.keys.empty() ? std::to_string(open.items - 1) : open.key);
        return text;
    }

    int value_bits_;
    json_refusal refuse_;
    std::vector<level> levels_;
    int values_ = 0;
};

/// The text may hold 2 to the power of `value_bits` values.
inline nlohmann::json parse_json(std::string_view text, int value_bits, const json_refusal& refuse) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        refuse("", "the text is UTF-16; save it as UTF-8");
    // The parser would take it for the end.
    if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos)
        refuse("byte " + std::to_string(zero), "JSON holds no zero byte");
    json_screener screen(value_bits, refuse);
    nlohmann::json::sax_parse(text, &screen);
    return nlohmann::json::parse(text);
}

} // namespace memlet::detail
