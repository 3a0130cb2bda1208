// Includes point one way, from the back ends down to support/.

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

/// What each folder stands on directly.
const std::map<std::string, std::vector<std::string>> foundations = {
    {"support", {}},
    {"symbolic", {"support"}},
    {"ops", {"support"}},
    {"data", {"support"}},
    {"graph", {"symbolic", "ops"}},
    {"analysis", {"graph"}},
    {"transform", {"analysis"}},
    {"library", {"transform"}},
    {"lang", {"library"}},
    {"autodiff", {"lang"}},
    {"passes", {"library"}},
    {"plan", {"library"}},
    {"inspect", {"library"}},
    {"export", {"inspect"}},
    {"runtime", {"plan", "data"}},
    {"host", {"runtime"}},
    {"cuda", {"runtime"}},
    {"kernel", {"lang", "passes", "export", "host"}},
    {"numerical", {"kernel", "cuda"}},
    {"compiled", {"export", "host"}},
};

/// The folder "" holds the public headers: they may include anything, and no folder may include them.
bool may_include(const std::string& from, const std::string& to) {
    if (from.empty() || from == to) return true;
    return std::ranges::any_of(foundations.at(from), [&](const std::string& below) { return may_include(below, to); });
}

std::string folder_of(const std::string& header) {
    const auto slash = header.find('/');
    return slash == std::string::npos ? "" : header.substr(0, slash);
}

/// Whether `line`, in a header of `folder`, is anything but a forbidden include.
bool is_allowed(const std::string& folder, std::string line) {
    std::erase_if(line, [](char c) { return c == ' ' || c == '\t'; });
    if (!line.starts_with("#include")) return true;
    // Quotes and relative paths would diagnostic past the rule.
    if (!line.starts_with("#include<") || line.find("../") < line.find('>')) return false;
    const std::string ours = "#include<memlet/";
    if (!line.starts_with(ours)) return true;
    return may_include(folder, folder_of(line.substr(ours.size(), line.find('>') - ours.size())));
}

} // namespace

TEST_CASE("the rule tells allowed includes from forbidden ones") {
    CHECK(is_allowed("host", "#include <memlet/support/error.hpp>"));
    CHECK(is_allowed("data", "#include <Eigen/Core>"));
    CHECK(is_allowed("", "#include <memlet/lang/place.hpp>"));
    CHECK_FALSE(is_allowed("support", "#include <memlet/graph/graph.hpp>"));
    CHECK_FALSE(is_allowed("cuda", "#  include <memlet/host/simd/simd.hpp>"));
    CHECK_FALSE(is_allowed("lang", "#include <memlet/data/view.hpp>"));
    CHECK_FALSE(is_allowed("host", "#include <memlet/memlet.hpp> // a/b"));
    CHECK_FALSE(is_allowed("data", "#include \"../host/simd.hpp\""));
    CHECK_FALSE(is_allowed("data", "#include <memlet/data/../host/simd.hpp>"));
}

TEST_CASE("every header includes only what lies below it") {
    const fs::path root = fs::path(MEMLET_SOURCE_DIR) / "include" / "memlet";
    int headers = 0;
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
        if (entry.path().extension() != ".hpp" && entry.path().extension() != ".cuh") continue;
        ++headers;
        const std::string header = entry.path().lexically_relative(root).generic_string();
        const std::string folder = folder_of(header);
        REQUIRE_MESSAGE((folder.empty() || foundations.contains(folder)), header, " is in a folder with no place");
        std::ifstream file(entry.path());
        for (std::string line; std::getline(file, line);)
            if (!is_allowed(folder, line)) FAIL_CHECK(header, " may not say ", line);
    }
    CHECK(headers > 0);
}
