#pragma once

// What the user has asked of the optimiser.

#include <memlet/graph/diagnostic.hpp>
#include <memlet/graph/target.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/limits.hpp>

#include <cstdint>

namespace memlet::detail {

using tile_size_list = small_list<int, max_tiled_axes>;

/// What runs a GEMM node, unless it declines.
enum class expansion : std::uint8_t { automatic, openblas, eigen, engine, maps };

/// What runs a convolution node, unless it declines.
enum class convolution : std::uint8_t { automatic, im2row, implicit_gemm, pointwise, direct, winograd, maps };

/// An extent of an argument, and a number that it may be.
struct extent_guess {
    int array = none;
    int axis = 0;
    int extent = 0;
};

/// The part that passes and back ends need. A 0 leaves the choice to them.
struct pass_options {
    tile_size_list tile_sizes;
    int lanes = 0;
    int unrolling = 0;
    expansion expanded = expansion::automatic;
    convolution convolved = convolution::automatic;
    target_machine target;
    small_list<extent_guess, 4> likely{}; // together they are worth a plan of their own...
    bool assumes_likely = false;          // ...which this is

    constexpr bool may_use_engine() const {
        return !target.uses_cublas && (expanded == expansion::automatic || expanded == expansion::engine);
    }

    /// Unless it has a name of its own, it goes with what runs products.
    constexpr convolution convolution_asked() const {
        if (convolved != convolution::automatic || expanded == expansion::automatic) return convolved;
        return expanded == expansion::maps     ? convolution::maps
               : expanded == expansion::engine ? convolution::implicit_gemm
                                               : convolution::im2row;
    }
};

struct node;
class program;

/// The place of a rewrite of whole arrays.
inline constexpr int before_passes = -2;

/// Calls the object at the address `callable` with what the pointers lead to: views and numbers.
using callback = void (*)(std::uint64_t callable, const void* const* operands);

/// The signature of a callback with one more operand. That of none is 0.
constexpr std::uint64_t with_operand(std::uint64_t signature, dtype type, int rank) {
    return (signature << 10U) + (static_cast<std::uint64_t>(type) << 4U) + static_cast<std::uint64_t>(rank) + 1;
}

/// A user's scalar function, library node or rewrite, or one way to call a callable argument.
struct extension {
    index_name name;
    bool runs_on_device = true;

    // For a node.
    bool has_expansion = false;   // in memlet's language, which tracing puts in its place where that is asked for
    bool has_device_code = false; // as only a routine can
    list<node> (*expand)(graph&, const node&) = nullptr; // into maps, if the node was added to the graph with them

    // For a callable.
    int argument = none; // holds its address
    std::uint64_t signature = 0;
    callback invoke = nullptr;
    // For a rewrite.
    int after = none; // the pass that it follows, or `before_passes`
    int (*rewrite)(graph&) = nullptr;
    int (*rewrite_program)(program&, const list<bool>& may_match) = nullptr;
    int changes = 0; // how many it has made

    /// Whether it is a node of the numerical library.
    constexpr bool is_routine() const {
        return name.letters[0] == 'm' && name.letters[1] == 'l' && name.letters[2] == ':' && name.letters[3] == ':';
    }
};

struct schedule : pass_options {
    list<int> skipped_passes; // places in the pipeline
    list<extension> extensions;
    list<index_name> tiled, ordered;                 // indices
    list<index_name> kept, inlined;                  // values
    list<index_name> arguments;                      // only for showing the graph
    bool avoids_host_code = false;                   // the graph is to run where no user's code is compiled in
    std::int64_t tape_bytes = std::int64_t{1} << 27; // a loop that would store more for its gradient takes checkpoints

    constexpr bool expands_user_nodes() const {
        return avoids_host_code || !target.runs_host_code || expanded == expansion::maps;
    }
};

} // namespace memlet::detail
