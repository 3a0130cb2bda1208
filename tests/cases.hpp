#pragma once

// Outside cases: data that is not part of this repository. Tests that read it live in tests/cases and are written
//     TEST_CASE("..." * doctest::skip(cases_are_absent()))

#include <cstdlib>
#include <filesystem>

/// $MEMLET_CASES; a relative path starts at the source root.
inline std::filesystem::path cases_folder() {
    const char* named = std::getenv("MEMLET_CASES");
    return std::filesystem::path(MEMLET_SOURCE_DIR) / (named != nullptr && *named != '\0' ? named : "../shared/cases");
}

inline bool cases_are_absent() { return !std::filesystem::is_directory(cases_folder()); }
