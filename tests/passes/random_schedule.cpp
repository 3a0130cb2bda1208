#include "dice.hpp"
#include "passes/random_program.hpp"

namespace memlet::testing {

void add_random_schedule(program& code, int seed) {
    dice random(seed);
    schedule& asked = code.asked;
    for (int pass = 0; pass < std::ssize(pass_names()); ++pass)
        if (random.one_in(8) && optional_passes().contains(pass)) asked.skipped_passes.push(pass);
    const auto add_index = [&](list<index_name>& names) {
        if (!code.names.empty()) names.push_unique(code.names[random.below(code.names.size())]);
    };
    for (int left = random.below(4); left > 0; --left) add_index(asked.tiled);
    while (asked.tile_sizes.size < asked.tiled.size()) asked.tile_sizes.push(random.between(1, 4));
    for (int left = random.pick({0, 3}); left > 0; --left) add_index(asked.ordered);
    if (asked.ordered.size() == 1) asked.ordered = {};
    for (const char letter : {'a', 'b', 'c', 'd'}) {
        code.named.push({{{letter}, 1}, random.below(code.expressions.size())});
        (random.one_in(2) ? asked.kept : asked.inlined).push(code.named.back().name);
    }
}

} // namespace memlet::testing
