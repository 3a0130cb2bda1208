#pragma once

// What messages and listings call the arrays of a call. A graph knows them only by their numbers.

#include <memlet/support/config.hpp>
#include <memlet/support/sentence.hpp>

namespace memlet::detail {

/// How a tuple or struct divides into leaves, which are its arrays and numbers. A leaf's own outline is null.
struct outline {
    int leaves;
    const outline* const* members;
    const char* const* names; // null where the members have only positions
    bool is_indexed;          // as in a std::array
};

constexpr int leaves_of(const outline* parts) { return parts == nullptr ? 1 : parts->leaves; }

/// The way to a leaf, which is counted from 1: ".layers[0].w", or ".2" in a tuple. Empty for leaf 0, the whole.
MEMLET_COLD inline sentence path_to(int leaf, const outline* parts) {
    sentence path;
    if (parts == nullptr && leaf != 0) path << "." << leaf;
    while (parts != nullptr && leaf != 0) {
        int n = 0;
        while (leaf > leaves_of(parts->members[n])) leaf -= leaves_of(parts->members[n++]);
        if (parts->names != nullptr)
            path << "." << parts->names[n];
        else if (parts->is_indexed)
            path << "[" << n << "]";
        else
            path << "." << n + 1;
        parts = parts->members[n];
    }
    return path;
}

/// Arguments are counted from 1.
struct naming {
    const char* noun; // what the caller would call one of its arrays
    int outlined = 0, named = 0;
    const outline* const* outlines = nullptr;
    const char* const* names = nullptr;

    const outline* outline_of(int argument) const {
        return argument >= 1 && argument <= outlined ? outlines[argument - 1] : nullptr;
    }

    /// "atoms.mass", or "member mass of argument 1" where the argument has no name.
    MEMLET_COLD sentence name_of(int argument, int leaf) const {
        const sentence path = path_to(leaf, outline_of(argument));
        sentence name;
        if (argument >= 1 && argument <= named) return name << names[argument - 1] << path;
        if (leaf != 0) name << "member " << path.text() + (*path.text() == '.' ? 1 : 0) << " of ";
        return name << noun << " " << argument;
    }
};

inline constexpr naming numbered_arguments{"argument"};

} // namespace memlet::detail
