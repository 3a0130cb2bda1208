#pragma once

// Reads the header of one safetensors file, and checks it against the file's length.

#include <memlet/data/files.hpp>
#include <memlet/data/mapped_file.hpp>
#include <memlet/data/safetensors/types.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/data/stored_elements.hpp>
#include <memlet/support/json_text.hpp>
#include <memlet/support/printable.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memlet::detail::safetensors {

inline constexpr std::size_t max_header_bytes = 100'000'000; // the format's own limit
inline constexpr std::string_view metadata_key = "__metadata__";

using metadata_map = std::map<std::string, std::string>;

struct entry {
    std::string name;
    std::string type; // as the file spells it, such as "BF16"
    std::vector<std::int64_t> shape;
    std::string_view bytes; // in the mapped file
};

struct header {
    std::vector<entry> entries; // by name
    metadata_map metadata;
};

inline std::string quoted_name(std::string_view name) { return '\'' + excerpt(name, 200) + '\''; }

inline std::string shape_text(const std::vector<std::int64_t>& shape) { return parenthesised(shape).text(); }

inline nlohmann::json parse_object(const std::filesystem::path& path, std::string_view text, const std::string& what) {
    constexpr int value_bits = 23; // a million tensors
    nlohmann::json parsed = parse_json(text, value_bits, [&](const std::string& place, const std::string& cause) {
        refuse_to_load(path, what + " is malformed" + (place.empty() ? "" : " at " + place) + ": " + cause);
    });
    if (!parsed.is_object()) refuse_to_load(path, what + " is no JSON object");
    return parsed;
}

class header_reader {
public:
    explicit header_reader(const mapped_file& file) : file_(file) {}

    header read() {
        const nlohmann::json document = parse_object(file_.path(), header_text(), "its header");
        header found;
        for (const auto& item : document.items()) {
            if (item.key() == metadata_key)
                found.metadata = read_metadata(item.value());
            else
                found.entries.push_back(read_entry(item.key(), item.value()));
        }
        check_coverage(found.entries);
        return found;
    }

private:
    [[noreturn]] void refuse(const std::string& cause) const { refuse_to_load(file_.path(), cause); }

    std::string_view header_text() {
        const std::string_view all = file_.bytes();
        if (all.size() < 8) refuse("it is truncated: it has only " + std::to_string(all.size()) + " bytes");
        const auto length = decode_element<std::uint64_t>(&all.front(), false);
        if (length > max_header_bytes) {
            if (all.starts_with("version https://git-lfs")) refuse("it is a Git LFS pointer; run git lfs pull");
            if (all.starts_with("PK\3\4")) refuse("it is a zip archive, as from torch.save, and no safetensors file");
            refuse("its header is oversized, or it is no safetensors file: the header claims " +
                   std::to_string(length) + " bytes, and the format allows " + std::to_string(max_header_bytes));
        }
        if (length > all.size() - 8)
            refuse("it is truncated: its header takes " + std::to_string(length) + " bytes, but " +
                   std::to_string(all.size() - 8) + " follow");
        data_ = all.substr(8 + length);
        return all.substr(8, length);
    }

    metadata_map read_metadata(const nlohmann::json& given) const {
        if (given.is_null()) return {};
        if (!given.is_object() || !std::all_of(given.begin(), given.end(), [](auto& item) { return item.is_string(); }))
            refuse("its metadata must map strings to strings");
        return given.get<metadata_map>();
    }

    std::vector<std::int64_t> read_sizes(const std::string& name, const nlohmann::json& given, const char* key) const {
        const auto is_size = [](const nlohmann::json& item) {
            return item.is_number_unsigned() && std::in_range<std::int64_t>(item.get<std::uint64_t>());
        };
        const auto list = given.find(key);
        if (list == given.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size))
            refuse(quoted_name(name) + " needs \"" + key + "\", a list of integers from 0 to 2^63 - 1");
        return list->get<std::vector<std::int64_t>>();
    }

    entry read_entry(const std::string& name, const nlohmann::json& given) const {
        const auto type = given.find("dtype");
        if (type == given.end() || !type->is_string()) refuse(quoted_name(name) + " needs \"dtype\", a string");
        entry found{name, type->get<std::string>(), read_sizes(name, given, "shape"), {}};
        const std::vector<std::int64_t> offsets = read_sizes(name, given, "data_offsets");
        if (offsets.size() != 2 || offsets[0] > offsets[1])
            refuse("the offsets of " + quoted_name(name) + " must be a start and an end");
        const auto start = static_cast<std::size_t>(offsets[0]), end = static_cast<std::size_t>(offsets[1]);
        check_size(found, end - start);
        if (end > data_.size())
            refuse("it is truncated: " + quoted_name(name) + " ends at byte " + std::to_string(end) +
                   " of the data, which has " + std::to_string(data_.size()));
        found.bytes = data_.substr(start, end - start);
        return found;
    }

    void check_size(const entry& found, std::size_t bytes) const {
        const std::string described = quoted_name(found.name) + ", with shape " + shape_text(found.shape);
        std::int64_t widest_bits = 128; // an extent of 0 does not excuse the others, as strides are their products
        std::size_t count = 1;
        for (const std::int64_t extent : found.shape) {
            if (extent > 0 && __builtin_mul_overflow(widest_bits, extent, &widest_bits))
                refuse(described + ", has a size that overflows 64 bits");
            count *= static_cast<std::size_t>(extent);
        }
        const stored_type* type = type_named(found.type);
        if (type == nullptr) return; // it is refused when it is asked for, and the others can still be read
        const std::size_t bits = count * static_cast<std::size_t>(type->bits);
        if (bits % 8 != 0 || bits / 8 != bytes)
            refuse(described + " of " + found.type + ", does not take the " + std::to_string(bytes) +
                   " bytes between its offsets");
    }

    /// The format wants each byte of the data in exactly one tensor.
    void check_coverage(const std::vector<entry>& entries) const {
        std::vector<const entry*> in_order;
        for (const entry& each : entries)
            if (!each.bytes.empty()) in_order.push_back(&each);
        std::ranges::sort(in_order, {}, [](const entry* each) { return each->bytes.data(); });
        const char* next = data_.data();
        for (const entry* each : in_order) {
            if (each->bytes.data() < next)
                refuse("the bytes of " + quoted_name(each->name) + " overlap another tensor's");
            if (each->bytes.data() > next)
                refuse("the bytes before " + quoted_name(each->name) + " belong to no tensor");
            next += each->bytes.size();
        }
        if (const auto rest = data_.data() + data_.size() - next; rest != 0)
            refuse("it is oversized: " + std::to_string(rest) + " bytes follow the last tensor");
    }

    const mapped_file& file_;
    std::string_view data_;
};

} // namespace memlet::detail::safetensors
