#include "inspect/subjects.hpp"

#include "npy/files.hpp"
#include "passes/copies.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

namespace memlet::testing {

subject shown(const program& code, const std::vector<numbers>& arguments) {
    const graph g = optimised(code);
    if (arguments.empty()) return describe(g, names_in(code), nullptr, passes::labels);
    std::vector<std::int64_t> values = fixed_atoms(g, arguments);
    values.push_back(0); // so that there is an address even with no atoms
    return describe(g, names_in(code), values.data(), passes::labels);
}

void for_random_programs(int seeds, const std::function<void(const random_program&)>& visit) {
    for (int seed = 1; seed <= seeds; ++seed) {
        int maker = 0;
        for (const auto make : {make_random_program, make_random_control, make_random_grids, make_random_contractions,
                                make_random_convolutions}) {
            random_program source = make(seed);
            if (seed % 4 == 0) source.code.asked.target = device_target();
            if (seed % 5 == 0) source.code.asked.skipped_passes = optional_passes();
            if (seed % 7 == 0) add_random_schedule(source.code, seed);
            ++maker;
            INFO("seed ", seed, " of maker ", maker);
            if (lowered(source.code).diagnosed.kind == diagnostic_kind::none) visit(source);
        }
    }
}

bool is_installed(const std::string& tool) { return std::system(("command -v " + tool + " >/dev/null").c_str()) == 0; }

std::string output_of(const std::string& command, const std::string& input) {
    const npy_files::scratch place;
    std::ofstream(place.folder / "input", std::ios::binary) << input;
    const std::string script = "cd '" + place.folder.string() + "' && file=input && { " + command +
                               " || echo failed; } >'" + place.file.string() + "' 2>&1";
    REQUIRE(std::system(script.c_str()) == 0);
    return place.contents();
}

} // namespace memlet::testing
