#pragma once

// The tensors of one safetensors file, or of all the shards that an index names.

#include <memlet/data/files.hpp>
#include <memlet/data/mapped_file.hpp>
#include <memlet/data/safetensors/header.hpp>
#include <memlet/data/storage.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memlet::detail::safetensors {

class archive {
public:
    explicit archive(std::filesystem::path path) : path_(std::move(path)) {
        if (path_.extension() == ".json")
            read_index();
        else
            contents_ = header_reader(files_.emplace_back(path_)).read();
    }

    const header& contents() const { return contents_; }

    [[noreturn]] void refuse(const std::string& cause) const { refuse_to_load(path_, cause); }

    const entry* find(std::string_view name) const { return find_in(contents_, name); }

    const entry& at(std::string_view name) const {
        const entry* found = find(name);
        if (found == nullptr) refuse("it has no tensor named " + quoted_name(name) + hint_for(name));
        return *found;
    }

    std::span<const entry> starting_with(std::string_view prefix) const {
        const auto start_of = [&](const entry& each) { return std::string_view(each.name).substr(0, prefix.size()); };
        return std::ranges::equal_range(contents_.entries, prefix, {}, start_of);
    }

    /// The format does not promise alignment, and early writers gave none. Such a tensor is copied, once.
    const void* aligned_bytes(const entry& wanted, std::size_t alignment) const {
        if (wanted.bytes.empty()) return nullptr;
        if (reinterpret_cast<std::uintptr_t>(wanted.bytes.data()) % alignment == 0) return wanted.bytes.data();
        const std::scoped_lock lock(copies_mutex_);
        heap_storage<char>& copy = copies_[&wanted];
        if (copy.get() == nullptr) {
            copy = heap_storage<char>(std::ssize(wanted.bytes));
            wanted.bytes.copy(copy.get(), wanted.bytes.size());
        }
        return copy.get();
    }

    /// Names a tensor that may have been meant: one with more or less of a prefix, or else the nearest in order.
    std::string hint_for(std::string_view name) const {
        const auto likeness = [&](const entry& each) {
            if (each.name.ends_with('.' + std::string(name)) || name.ends_with('.' + each.name))
                return std::ssize(name) + 1;
            return std::ranges::mismatch(name, each.name).in1 - name.begin();
        };
        const auto best = std::ranges::max_element(contents_.entries, {}, likeness);
        return best == contents_.entries.end() ? "" : "; the nearest name is " + quoted_name(best->name);
    }

private:
    static const entry* find_in(const header& listed, std::string_view name) {
        const auto found = std::ranges::lower_bound(listed.entries, name, {}, &entry::name);
        return found != listed.entries.end() && found->name == name ? &*found : nullptr;
    }

    void read_index() {
        const mapped_file text(path_);
        if (text.bytes().size() > max_header_bytes) refuse("it is oversized: an index may have at most 100 MB");
        const nlohmann::json index = parse_object(path_, text.bytes(), "the index");
        const auto shard_of = index.find("weight_map");
        if (shard_of == index.end() || !shard_of->is_object()) refuse("it is no index: it has no \"weight_map\"");
        if (const auto own = index.find("metadata"); own != index.end() && own->is_object())
            for (const auto& item : own->items())
                contents_.metadata[item.key()] =
                    item.value().is_string() ? item.value().get<std::string>() : item.value().dump();

        std::map<std::string, header> shards;
        for (const auto& item : shard_of->items()) {
            if (!item.value().is_string()) refuse("the index gives no file name for " + quoted_name(item.key()));
            const auto [shard, is_new] = shards.try_emplace(item.value().get<std::string>());
            if (is_new) shard->second = read_shard(shard->first);
            const entry* found = find_in(shard->second, item.key());
            if (found == nullptr)
                refuse("the index puts " + quoted_name(item.key()) + " in " + quoted_name(shard->first) +
                       ", which lacks it");
            contents_.entries.push_back(*found);
        }
    }

    header read_shard(const std::string& name) {
        const auto relative = std::filesystem::path(name).lexically_normal();
        if (relative.empty() || relative.has_root_path() || *relative.begin() == "..")
            refuse("the shard " + quoted_name(name) + " does not lie in the folder of the index");
        header shard = header_reader(files_.emplace_back(path_.parent_path() / relative)).read();
        contents_.metadata.merge(shard.metadata);
        return shard;
    }

    std::filesystem::path path_;
    std::list<mapped_file> files_;
    header contents_;
    mutable std::mutex copies_mutex_;
    mutable std::map<const entry*, heap_storage<char>> copies_;
};

} // namespace memlet::detail::safetensors
