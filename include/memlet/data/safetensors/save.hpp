#pragma once

// Writes numbers, arrays and structs of them as one safetensors file.

#include <memlet/data/adapt.hpp>
#include <memlet/data/files.hpp>
#include <memlet/data/refusal.hpp>
#include <memlet/data/safetensors/header.hpp>
#include <memlet/data/safetensors/names.hpp>
#include <memlet/data/safetensors/types.hpp>
#include <memlet/data/struct_arrays.hpp>
#include <memlet/data/write_elements.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace memlet::detail::safetensors {

template <class X>
concept named_items = requires {
    typename X::mapped_type;
    requires std::convertible_to<typename X::key_type, std::string_view>;
};

class writer {
public:
    explicit writer(std::filesystem::path path) : path_(std::move(path)) {}

    /// `x` must live until `write`.
    template <class X> void add(const std::string& name, const X& x) {
        if constexpr (single_tensor<X>) {
            using view_type = decltype(view(x));
            add_tensor<std::remove_const_t<typename view_type::element_type>, view_type::rank>(name, view(x));
        } else if constexpr (struct_array<X>) {
            add(name, member_views(x));
        } else if constexpr (has_parts<X>) {
            for_each_part(name, x, [this](const std::string& inner, const auto& part) { this->add(inner, part); });
        } else if constexpr (named_items<X>) {
            for (const auto& [key, item] : x) add(joined(name, key), item);
        } else {
            refuse_type<X>();
        }
    }

    void write(const metadata_map& metadata) {
        // The widest first, so that each is aligned with no gap before it.
        std::ranges::sort(tensors_, {}, [](const pending& each) {
            return std::pair(-size_of(each.type), std::string_view(each.name));
        });
        std::string text = header_text(metadata);
        text.append((8 - (text.size() % 8)) % 8, ' ');
        if (text.size() > max_header_bytes) refuse_to_save(path_, "its header would exceed the format's 100 MB");

        output_file file(path_);
        const std::uint64_t length = text.size();
        file.write(&length, sizeof(length));
        file.write(text.data(), text.size());
        for (const pending& each : tensors_) each.write(file);
        file.commit();
    }

private:
    struct pending {
        std::string name;
        dtype type;
        std::vector<std::int64_t> shape;
        std::int64_t size;
        std::function<void(output_file&)> write;
    };

    template <class T, std::size_t Rank>
    void add_tensor(const std::string& name, const array_view<const T, Rank, layout::strided>& array) {
        static_assert(!name_in_files(dtype_of<T>).empty(), "safetensors has no type for std::complex<double>");
        const auto extents = for_each_axis<Rank>([&](std::size_t axis) { return array.extent(axis); });
        tensors_.push_back(
            {name, dtype_of<T>, {extents.begin(), extents.end()}, array.size(), [array](output_file& file) {
                 write_elements<T>(file, array);
             }});
    }

    std::string header_text(const metadata_map& metadata) const {
        auto header = nlohmann::json::object();
        std::int64_t start = 0;
        for (const pending& each : tensors_) {
            if (each.name == metadata_key) refuse_to_save(path_, "the format reserves the name " + each.name);
            if (header.count(each.name) != 0) refuse_to_save(path_, "two tensors are named " + quoted_name(each.name));
            const std::int64_t end = start + (each.size * size_of(each.type));
            header[each.name] = {{"dtype", std::string(name_in_files(each.type))},
                                 {"shape", each.shape},
                                 {"data_offsets", {start, end}}};
            start = end;
        }
        if (!metadata.empty()) header[std::string(metadata_key)] = metadata;
        try {
            return header.dump();
        } catch (const nlohmann::json::type_error&) {
            refuse_to_save(path_, "names and metadata must be UTF-8");
        }
    }

    std::filesystem::path path_;
    std::vector<pending> tensors_;
};

} // namespace memlet::detail::safetensors
