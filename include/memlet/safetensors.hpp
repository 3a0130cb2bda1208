#pragma once

// Hugging Face's safetensors files, in and out. It needs nlohmann-json.

#include <memlet/support/hide_macros.inc>

#include <memlet/data/safetensors/archive.hpp>
#include <memlet/data/safetensors/load.hpp>
#include <memlet/data/safetensors/save.hpp>
#include <memlet/data/tensor.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/dtype.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace memlet::inline MEMLET_ISA {

/// A mapped file, or a set of shards. Copies share it, and any number of threads may read it at once. Whatever is wrong
/// with a file or a request throws an `error` that names the file and the cause.
class safetensors {
public:
    /// Has `name`, `type` as the file spells it, `shape`, and the `bytes` as they are stored.
    using entry = detail::safetensors::entry;

    /// A path that ends in .json is the index of a set of shards. Only headers are read.
    explicit safetensors(std::filesystem::path path)
        : archive_(std::make_shared<const detail::safetensors::archive>(std::move(path))) {}

    /// Sorted by name.
    const std::vector<entry>& entries() const { return archive_->contents().entries; }
    const std::map<std::string, std::string>& metadata() const { return archive_->contents().metadata; }
    bool contains(std::string_view name) const { return archive_->find(name) != nullptr; }
    const entry& at(std::string_view name) const { return archive_->at(name); }

    /// The elements where they lie, for as long as this or a copy of it lives. `T` must be their own type.
    template <detail::element T, std::size_t Rank> array_view<const T, Rank> view(std::string_view name) const& {
        return detail::safetensors::view_in_place<std::remove_const_t<T>, Rank>(*archive_, name);
    }

    template <detail::element T, std::size_t Rank> void view(std::string_view name) const&& = delete;

    /// A copy, converted along bool -> integer -> real -> complex.
    template <detail::number T, std::size_t Rank> tensor<T, Rank> load(std::string_view name) const {
        tensor<T, Rank> result;
        load(name, result);
        return result;
    }

    /// Fills a number, an array, or a struct, tuple or std::vector of such, whose parts are named `prefix.member` and
    /// `prefix.0`. An empty container takes the file's extents; any other must have them. If it throws `error`,
    /// the target is as it was.
    template <class Target>
        requires std::is_lvalue_reference_v<Target> ||
                 (!detail::owning_array<std::remove_cvref_t<Target>> && !detail::declared_struct<Target>)
    void load(std::string_view prefix, Target&& target) const {
        detail::safetensors::load(*archive_, std::string(prefix), target);
    }

private:
    std::shared_ptr<const detail::safetensors::archive> archive_;
};

/// Writes the parts of a struct, tuple, std::vector or map from names, as `load` would look for them. On failure it
/// throws `error`, and a file already at `path` keeps its contents.
template <class Source>
    requires(!detail::safetensors::single_tensor<Source>)
void save_safetensors(const std::filesystem::path& path, const Source& source,
                      const std::map<std::string, std::string>& metadata = {}) {
    detail::safetensors::writer file(path);
    file.add("", source);
    file.write(metadata);
}

/// Likewise, in shards of at most `max_shard_bytes` of elements, which are named after `path` as Hugging Face's
/// packages name theirs. Returns what to open: the index, or `path` if one file holds it all. The files of an earlier
/// save to `path` are removed, but stay as they were if this fails.
template <class Source>
    requires(!detail::safetensors::single_tensor<Source>)
std::filesystem::path save_sharded_safetensors(const std::filesystem::path& path, const Source& source,
                                               std::int64_t max_shard_bytes,
                                               const std::map<std::string, std::string>& metadata = {}) {
    detail::safetensors::writer files(path);
    files.add("", source);
    return files.write_shards(max_shard_bytes, metadata);
}

} // namespace memlet::inline MEMLET_ISA

#include <memlet/support/restore_macros.inc>
