// What nvcc 13 cannot evaluate while compiling stays out of the code that runs then.

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <regex>
#include <string>

TEST_CASE("no loop over a range declares a variable of its own, but in the host's back end") {
    const std::regex with_initialiser(R"(for \([^;:]* = [^;]*; [^;?]* : [^;]*(\{|\)|;)$)");
    const auto is_refused = [&](const std::string& line) {
        return line.find("for (") != std::string::npos && std::regex_search(line, with_initialiser);
    };
    REQUIRE(is_refused("for (int n = 0; const int label : labels) {"));
    const auto root = std::filesystem::path(MEMLET_SOURCE_DIR) / "include" / "memlet";
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
        if (entry.path().extension() != ".hpp" || *entry.path().lexically_relative(root).begin() == "host") continue;
        std::ifstream file(entry.path());
        for (std::string line; std::getline(file, line);)
            if (is_refused(line)) FAIL_CHECK(entry.path().string(), " may not say ", line);
    }
}
