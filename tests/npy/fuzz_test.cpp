// No file can do more than be refused.

#include "dice.hpp"
#include "files.hpp"

#include <memlet/npy.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace memlet::testing {
namespace {

using namespace npy_files;

constexpr int data_bytes = 48;

std::size_t place_in(const std::string& text, dice& random) {
    return static_cast<std::size_t>(random.below(static_cast<int>(text.size())));
}

/// Describes `data_bytes` bytes.
std::string sound_header(dice& random) {
    const auto* const order = random.pick({"False", "True"});
    return random.pick({dictionary("<f4", "(3, 4)", order), dictionary(">i2", "(24, 1)", order),
                        dictionary("|b1", "(6, 8)", order), dictionary("<c16", "(1, 3)", order)});
}

void damage(std::string& header, dice& random) {
    static const std::vector<std::string> pieces{"(",    ")",         "[",       "{",    "}",
                                                 ",",    ":",         "'",       "\"",   "\\",
                                                 " ",    "\n",        "-",       "0",    "1",
                                                 "L",    "<",         ">",       "\xff", {'\0'},
                                                 "True", "'descr': ", "'shape'", "u",    "4611686018427387904",
                                                 "f8",   "1e9",       "'|O'",    "(0, ", "18446744073709551617"};
    const std::size_t at = place_in(header, random);
    if (random.one_in(20))
        header.insert(at, 20000, random.pick({'(', '[', '{', '9', ' '}));
    else if (random.one_in(6))
        header.insert(at, header.substr(place_in(header, random), 24));
    else
        header.replace(at, static_cast<std::size_t>(random.below(3)), random.pick(pieces));
}

TEST_CASE_FIXTURE(scratch, "a damaged file is refused, or all its elements are read") {
    dice random(static_cast<std::uint64_t>(setting("MEMLET_SWEEP_SEED", 1)));
    const int rounds = setting("MEMLET_SWEEP_FILES", 3000);
    int loaded = 0;
    for (int round = 0; round < rounds; ++round) {
        std::string header = sound_header(random);
        // Damage to the first bytes of the file can make part of the header the data.
        const bool data_is_zero = !random.one_in(4);
        for (int n = random.between(data_is_zero ? 1 : 0, 2); n > 0; --n) damage(header, random);
        std::string bytes = npy(header, std::string(data_bytes, '\0'), random.between(1, 3));
        if (!data_is_zero) bytes[static_cast<std::size_t>(random.below(12))] = static_cast<char>(random.below(256));
        CAPTURE(header);
        try {
            const auto found = load_npy<std::complex<double>, 2>(holding(bytes));
            ++loaded;
            REQUIRE(found.size() <= std::ssize(bytes));
            if (!data_is_zero) continue;
            REQUIRE((found.size() > 0 && data_bytes % found.size() == 0));
            CHECK(std::count(found.data(), found.data() + found.size(), 0.0) == found.size());
        } catch (const error& failure) {
            const std::string message = failure.what();
            CHECK(message.starts_with("memlet: cannot load '"));
            CHECK(message.size() < 600);
        }
    }
    CHECK(loaded > rounds / 200);
    CHECK(loaded < rounds / 2);
}

} // namespace
} // namespace memlet::testing
