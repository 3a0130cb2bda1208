#pragma once

// Writes numbers, arrays and structs of them as one safetensors file, or as shards with an index.

#include <memlet/data/adapt.hpp>
#include <memlet/data/files.hpp>
#include <memlet/data/refusal.hpp>
#include <memlet/data/safetensors/header.hpp>
#include <memlet/data/safetensors/names.hpp>
#include <memlet/data/safetensors/shard_names.hpp>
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
#include <list>
#include <map>
#include <set>
#include <span>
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
        const std::string header = arrange(tensors_, metadata);
        output_file file(path_);
        fill(file, header, tensors_);
        file.commit();
    }

    /// Returns the path of the index, or of the only file if that holds everything.
    std::filesystem::path write_shards(std::int64_t most_bytes, const metadata_map& metadata) {
        if (most_bytes <= 0) refuse_to_save(path_, "the size of a shard must be positive");
        if (path_.extension() == ".json")
            refuse_to_save(path_, "give the name of the whole, such as model.safetensors, and not that of its index");
        const std::vector<std::span<pending>> shards = divided(most_bytes);
        if (shards.size() <= 1) {
            write(metadata);
            remove_other_shards(path_, {path_.filename()});
            return path_;
        }
        std::set<std::filesystem::path> names;
        nlohmann::json index{{"metadata", metadata}};
        std::int64_t total = 0;
        std::list<output_file> files;
        for (const std::span<pending> shard : shards) {
            const auto path = shard_path(path_, files.size() + 1, shards.size());
            const std::string header = arrange(shard, metadata);
            fill(files.emplace_back(path), header, shard);
            names.insert(path.filename());
            for (const pending& each : shard) {
                index["weight_map"][each.name] = path.filename().string();
                total += each.bytes;
            }
        }
        index["metadata"]["total_size"] = total;
        const std::string text = text_of(index, 2) + '\n';
        auto path = index_path(path_);
        files.emplace_back(path).write(text.data(), text.size());
        files.back().close();
        names.insert(path.filename());

        // No file takes its name until all are whole.
        for (output_file& file : files) file.commit();
        remove_other_shards(path_, names);
        return path;
    }

private:
    struct pending {
        std::string name;
        dtype type;
        std::vector<std::int64_t> shape;
        std::int64_t bytes;
        std::function<void(output_file&)> write;
    };

    template <class T, std::size_t Rank>
    void add_tensor(const std::string& name, const array_view<const T, Rank, layout::strided>& array) {
        static_assert(!name_in_files(dtype_of<T>).empty(), "safetensors has no type for std::complex<double>");
        const auto extents = for_each_axis<Rank>([&](std::size_t axis) { return array.extent(axis); });
        if (name == metadata_key) refuse_to_save(path_, "the format reserves the name " + name);
        if (!names_.insert(name).second) refuse_to_save(path_, "two tensors are named " + quoted_name(name));
        tensors_.push_back({name,
                            dtype_of<T>,
                            {extents.begin(), extents.end()},
                            array.size() * size_of(dtype_of<T>),
                            [array](output_file& file) { write_elements<T>(file, array); }});
    }

    /// In the order that they were added. A tensor is never cut, so a larger one has a shard to itself.
    std::vector<std::span<pending>> divided(std::int64_t most_bytes) {
        std::vector<std::span<pending>> shards;
        std::int64_t room = 0;
        for (pending& each : tensors_) {
            if (shards.empty() || each.bytes > room) {
                shards.emplace_back(&each, 1);
                room = most_bytes;
            } else {
                shards.back() = {shards.back().data(), shards.back().size() + 1};
            }
            room -= each.bytes;
        }
        return shards;
    }

    /// Puts the tensors of one file in order, and returns its header.
    std::string arrange(std::span<pending> tensors, const metadata_map& metadata) const {
        // The widest first, so that each is aligned with no gap before it.
        std::ranges::sort(tensors, {}, [](const pending& each) {
            return std::pair(-size_of(each.type), std::string_view(each.name));
        });
        auto header = nlohmann::json::object();
        std::int64_t start = 0;
        for (const pending& each : tensors) {
            header[each.name] = {{"dtype", std::string(name_in_files(each.type))},
                                 {"shape", each.shape},
                                 {"data_offsets", {start, start + each.bytes}}};
            start += each.bytes;
        }
        if (!metadata.empty()) header[std::string(metadata_key)] = metadata;
        std::string text = text_of(header, -1);
        text.append((8 - (text.size() % 8)) % 8, ' ');
        return text;
    }

    std::string text_of(const nlohmann::json& object, int indent) const {
        try {
            std::string text = object.dump(indent);
            if (text.size() >= max_header_bytes) refuse_to_save(path_, "its header would exceed the format's 100 MB");
            return text;
        } catch (const nlohmann::json::type_error&) {
            refuse_to_save(path_, "names and metadata must be UTF-8");
        }
    }

    static void fill(output_file& file, const std::string& header, std::span<const pending> tensors) {
        const std::uint64_t length = header.size();
        file.write(&length, sizeof(length));
        file.write(header.data(), header.size());
        for (const pending& each : tensors) each.write(file);
        file.close();
    }

    std::filesystem::path path_;
    std::vector<pending> tensors_;
    std::set<std::string> names_;
};

} // namespace memlet::detail::safetensors
