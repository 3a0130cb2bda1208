#pragma once

// Brings a saved graph of an earlier version up to the present one. What is malformed is left for the reader to refuse.

#include <memlet/export/json/document.hpp>

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace memlet::detail::json {

/// Removes a key that is true or false, and returns that.
inline bool take_flag(nlohmann::json& entry, const char* key) {
    if (!entry.contains(key) || !entry[key].is_boolean()) return false;
    const bool is_set = entry[key].get<bool>();
    entry.erase(key);
    return is_set;
}

inline void migrate_flags_of_version_1(nlohmann::json& entry) {
    for (const char* word : {"setup", "resident", "solo"})
        if (take_flag(entry, word)) entry["placement"] = word;
    nlohmann::json hints = nlohmann::json::object();
    if (take_flag(entry, "fits_in_cache")) hints["role"] = "cached_tiles";
    if (take_flag(entry, "time_block")) hints["role"] = "time_blocks";
    if (take_flag(entry, "expansion")) hints["role"] = "expansion";
    if (take_flag(entry, "keeps_loops")) hints["mapping"] = "as_ordered";
    if (take_flag(entry, "writes_each_once")) hints["writes_each_once"] = true;
    if (!hints.empty()) entry["hints"].swap(hints);
}

/// A group with a tasklet of its own becomes a map with several outputs. Returns how many members it has lost.
inline std::int64_t migrate_jammed_group(nlohmann::json& entry) {
    if (entry.value("kind", nlohmann::json()) != "group" || !entry.value("steps", nlohmann::json()).is_array() ||
        !entry.value("write", nlohmann::json()).is_object() ||
        !entry.value("members", nlohmann::json()).is_number_integer())
        return 0;
    nlohmann::json last = entry["write"];
    last["kind"] = "write";
    last["operands"] = {entry["steps"].size() - 1};
    entry["steps"].push_back(std::move(last));
    entry["kind"] = "map";
    const auto members = entry["members"].get<std::int64_t>();
    entry.erase("members");
    return members;
}

/// Version 2 keeps the hints of a node apart from what it computes, and has nodes for barriers.
inline void migrate_version_1(nlohmann::json& document) {
    document["version"] = 2;
    if (!document.contains("nodes") || !document["nodes"].is_array()) return;
    nlohmann::json nodes = nlohmann::json::array();
    const auto add_barrier = [&nodes](std::int64_t depth) {
        const nlohmann::json empty = nlohmann::json::array();
        nodes.push_back(
            {{"kind", "barrier"}, {"depth", depth}, {"axes", empty}, {"counts", empty}, {"placement", "resident"}});
    };
    std::vector<std::int64_t> waiting_bodies; // the depths of those that end with a barrier
    const auto leave_for = [&](std::int64_t depth) {
        for (; !waiting_bodies.empty() && waiting_bodies.back() > depth; waiting_bodies.pop_back())
            add_barrier(waiting_bodies.back());
    };
    std::int64_t dropped = 0;
    for (nlohmann::json& entry : document["nodes"]) {
        if (dropped > 0) {
            --dropped;
            continue;
        }
        if (entry.is_object()) {
            dropped = migrate_jammed_group(entry);
            const std::int64_t depth =
                entry.contains("depth") && entry["depth"].is_number_integer() ? entry["depth"].get<int>() : 0;
            leave_for(depth);
            if (take_flag(entry, "waits")) add_barrier(depth);
            if (take_flag(entry, "waits_to_repeat")) waiting_bodies.push_back(depth + 1);
            migrate_flags_of_version_1(entry);
        }
        nodes.push_back(std::move(entry));
    }
    leave_for(0);
    document["nodes"].swap(nodes);
}

inline void migrate(nlohmann::json& document) {
    if (document.contains("version") && document["version"] == 1) migrate_version_1(document);
}

} // namespace memlet::detail::json
