#pragma once

// Brings a saved graph of an earlier version up to the present one. What is malformed is left for the reader to refuse.

#include <memlet/export/json/document.hpp>

#include <initializer_list>

namespace memlet::detail::json {

/// Version 2 keeps the hints of a node apart from what it computes.
inline void migrate_version_1(nlohmann::json& document) {
    document["version"] = 2;
    if (!document.contains("nodes") || !document["nodes"].is_array()) return;
    for (nlohmann::json& entry : document["nodes"]) {
        if (!entry.is_object()) continue;
        nlohmann::json hints = nlohmann::json::object();
        for (const char* word : {"fits_in_cache", "time_block", "expansion", "writes_each_once"}) {
            if (!entry.contains(word)) continue;
            hints[word].swap(entry[word]);
            entry.erase(word);
        }
        if (entry.contains("keeps_loops") && entry["keeps_loops"].is_boolean()) {
            if (entry["keeps_loops"].get<bool>()) hints["mapping"] = "as_ordered";
            entry.erase("keeps_loops");
        }
        if (!hints.empty()) entry["hints"].swap(hints);
    }
}

inline void migrate(nlohmann::json& document) {
    if (document.contains("version") && document["version"] == 1) migrate_version_1(document);
}

} // namespace memlet::detail::json
