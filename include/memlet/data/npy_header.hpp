#pragma once

// What precedes the elements of a .npy file: a magic string, a version, a length, and a Python dictionary such as
//     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }

#include <memlet/data/files.hpp>
#include <memlet/data/npy_descr.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/support/dtype.hpp>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace memlet::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct npy_header {
    npy_element element;
    bool fortran_order = false;
    std::vector<std::int64_t> extents;
};

/// Reads the dictionary, in any of the ways that Python 2, Python 3 and other languages' writers spell it.
class npy_dictionary_parser {
public:
    npy_dictionary_parser(std::string_view text, const input_file& file) : rest_(text), file_(&file) {}

    npy_header parse() {
        std::optional<npy_element> element;
        std::optional<bool> fortran_order;
        std::optional<std::vector<std::int64_t>> extents;
        expect("{");
        while (!take("}")) {
            const std::string_view key = parse_string();
            expect(":");
            if (key == "descr" && !element) {
                element = parse_element();
            } else if (key == "fortran_order" && !fortran_order) {
                fortran_order = parse_boolean();
            } else if (key == "shape" && !extents) {
                extents = parse_extents();
            } else {
                malformed("the key '" + printable(key) + "' is unknown or repeated");
            }
            end_item("}");
        }
        skip_padding();
        if (!rest_.empty()) malformed("text follows the dictionary");
        if (!element || !fortran_order || !extents) malformed("it lacks 'descr', 'fortran_order' or 'shape'");
        return {.element = *element, .fortran_order = *fortran_order, .extents = std::move(*extents)};
    }

private:
    [[noreturn]] void malformed(const std::string& cause) const { file_->refuse("its header is malformed: " + cause); }

    [[noreturn]] void expected(std::string_view what) const {
        malformed("expected " + std::string(what) + (rest_.empty() ? " at its end" : " at `" + printable(rest_) + "`"));
    }

    /// A short excerpt that is safe to show on a terminal.
    static std::string printable(std::string_view text) {
        std::string excerpt(text.substr(0, 20));
        for (char& c : excerpt)
            if (c < ' ' || c > '~') c = '?';
        return excerpt;
    }

    void skip_padding() {
        using namespace std::string_view_literals;
        rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n\0"sv)));
    }

    bool next_is(std::string_view token) {
        skip_padding();
        return rest_.starts_with(token);
    }

    bool take(std::string_view token) {
        const bool found = next_is(token);
        if (found) rest_.remove_prefix(token.size());
        return found;
    }

    void expect(std::string_view token) {
        if (!take(token)) expected(token);
    }

    /// The last item before `closer` may or may not have its comma.
    void end_item(std::string_view closer) {
        if (!next_is(closer)) expect(",");
    }

    std::string_view parse_string() {
        if (!take("u")) take("b"); // Python's prefixes for text and bytes
        const bool quoted = next_is("'") || next_is("\"");
        const std::size_t end = quoted ? rest_.find(rest_.front(), 1) : std::string_view::npos;
        if (end == std::string_view::npos) expected("a string");
        const std::string_view content = rest_.substr(1, end - 1);
        rest_.remove_prefix(end + 1);
        return content;
    }

    bool parse_boolean() {
        if (take("True") || take("true") || take("1")) return true;
        if (take("False") || take("false") || take("0")) return false;
        expected("True or False");
    }

    npy_element parse_element() {
        if (next_is("[") || next_is("(") || next_is("{")) file_->refuse("it holds a structured array");
        const std::string_view descr = parse_string();
        if (const auto element = parse_descr(descr)) return *element;
        file_->refuse("it holds " + std::string(describe_unsupported(descr)) + " ('" + printable(descr) + "')");
    }

    std::int64_t parse_extent() {
        if (next_is("-")) malformed("an extent is negative");
        std::int64_t extent = 0;
        const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
        if (failure == std::errc::result_out_of_range) file_->refuse("an extent overflows 64 bits");
        if (failure != std::errc{}) expected("an extent");
        rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
        if (!take("L")) take("l"); // Python 2's long integers
        return extent;
    }

    std::vector<std::int64_t> parse_extents() {
        const bool is_list = take("[");
        if (!is_list) expect("(");
        const std::string_view closer = is_list ? "]" : ")";
        std::vector<std::int64_t> extents;
        while (!take(closer)) {
            if (extents.size() == most_numpy_axes) malformed("the shape has more axes than NumPy allows");
            extents.push_back(parse_extent());
            end_item(closer);
        }
        return extents;
    }

    static constexpr std::size_t most_numpy_axes = 64;

    std::string_view rest_;
    const input_file* file_;
};

/// Reads up to the first element.
inline npy_header read_npy_header(input_file& file) {
    if (file.remaining() == 0) file.refuse("it is empty");
    std::string magic(std::min<std::uint64_t>(npy_magic.size(), file.remaining()), ' ');
    file.read(magic.data(), magic.size());
    if (magic.starts_with("PK\x03\x04") || magic.starts_with("PK\x05\x06"))
        file.refuse("it is a zip archive, such as .npz: unzip it and load the .npy files inside");
    if (!npy_magic.starts_with(magic)) file.refuse("it is not a .npy file");

    unsigned char version[2] = {};
    file.read(version, sizeof(version));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        file.refuse("format version " + std::to_string(version[0]) + "." + std::to_string(version[1]) +
                    " is not supported");

    // Version 2 widened the length. Version 3 allows UTF-8, which only the field names of a structured array use.
    unsigned char digits[4] = {};
    file.read(digits, version[0] == 1 ? 2 : 4);
    std::size_t length = 0;
    for (std::size_t k = 0; k < 4; ++k) length |= std::size_t{digits[k]} << (8 * k);
    constexpr std::size_t longest_header = std::size_t{1} << 20;
    if (length > longest_header) file.refuse("its header claims to be " + std::to_string(length) + " bytes long");

    std::string text(length, ' ');
    file.read(text.data(), length);
    return npy_dictionary_parser(text, file).parse();
}

/// A version 1 header for row-major elements, padded so that they start at a multiple of 64 bytes.
inline std::string format_npy_header(dtype type, std::span<const std::int64_t> extents) {
    std::string tuple = parenthesised(extents).text();
    if (extents.size() == 1) tuple.insert(tuple.size() - 1, 1, ',');
    std::string text = "{'descr': '" + format_descr(type) + "', 'fortran_order': False, 'shape': " + tuple + ", }";

    constexpr std::size_t prefix_bytes = npy_magic.size() + 4;
    text.append(63 - ((prefix_bytes + text.size()) % 64), ' ');
    text += '\n';
    const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xff),
                                         static_cast<char>(text.size() >> 8)};
    return std::string(npy_magic) + version_and_length + text;
}

} // namespace memlet::detail
