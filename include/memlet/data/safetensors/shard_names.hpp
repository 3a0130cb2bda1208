#pragma once

// What Hugging Face's packages call the parts of "model.safetensors": "model-00001-of-00002.safetensors" and so on,
// and "model.safetensors.index.json".

#include <memlet/support/isa.hpp>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace memlet::detail::safetensors {

inline std::filesystem::path index_path(std::filesystem::path whole) { return whole += ".index.json"; }

/// `number` counts from 1.
inline std::filesystem::path shard_path(const std::filesystem::path& whole, std::size_t number, std::size_t count) {
    const auto padded = [](std::size_t value) {
        const std::string digits = std::to_string(value);
        return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
    };
    return whole.parent_path() /
           (whole.stem().string() + '-' + padded(number) + "-of-" + padded(count) + whole.extension().string());
}

inline bool is_shard_of(const std::filesystem::path& whole, std::string_view name) {
    const std::string zeros = shard_path(whole, 0, 0).filename().string();
    const std::size_t first = whole.stem().string().size(), end = zeros.size() - whole.extension().string().size();
    if (name.size() != zeros.size()) return false;
    for (std::size_t n = 0; n < name.size(); ++n) {
        const bool is_number = n >= first && n < end && zeros[n] == '0';
        if (is_number ? name[n] < '0' || name[n] > '9' : name[n] != zeros[n]) return false;
    }
    return true;
}

/// Removes what earlier saves under this name have left, since a reader might take that for the newest.
inline void remove_other_shards(const std::filesystem::path& whole, const std::set<std::filesystem::path>& kept) {
    std::error_code failure;
    std::vector<std::filesystem::path> found{whole, index_path(whole)};
    for (std::filesystem::directory_iterator next(whole.has_parent_path() ? whole.parent_path() : ".", failure), end;
         !failure && next != end; next.increment(failure))
        if (is_shard_of(whole, next->path().filename().string())) found.push_back(next->path());
    for (const auto& path : found)
        if (!kept.contains(path.filename()) && std::filesystem::is_regular_file(path, failure))
            std::filesystem::remove(path, failure);
}

} // namespace memlet::detail::safetensors
