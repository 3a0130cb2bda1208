// Mistakes in users' functions, nodes and rewrites.

#include "mistakes.hpp"

#include <tuple>

template <> struct ml::user_function<"narrow"> {
    static int apply(int x) { return x; }
};

template <> struct ml::user_function<"total"> {
    static auto apply(auto... terms) { return (terms + ...); }
};

template <> struct ml::user_function<"twice"> {
    static std::tuple<int, int> apply(int x) { return {x, x}; }
};

template <> struct ml::user_node<"same"> {
    static constexpr auto extents(auto x) { return std::tuple(x.extent(0)); }
    static void run(auto /*result*/, auto /*x*/) {}
};

template <> struct ml::user_node<"number"> {
    static constexpr auto extents(auto /*x*/) { return std::tuple(); }
};

void calls() {
    ml::kernel([](auto y) {
        // error: ml::call needs one ml::user_function or ml::user_node of this name
        MISTAKE(y = ml::call<"misspelt">(y));
    })(u);
    ml::kernel([](auto y) {
        // error: needs ml::cast
        MISTAKE(y = ml::call<"narrow">(y));
    })(u);
    ml::kernel([](auto y) {
        // error: the apply of an ml::user_function must take these operands
        MISTAKE(y = ml::call<"narrow">(1, y, y));
    })(u);
    ml::kernel([](auto y) {
        // error: at most 14
        MISTAKE(y = ml::call<"total">(y, y, y, y, y, y, y, y, y, y, y, y, y, y, y));
    })(u);
    ml::kernel([](auto y) {
        // error: needs ml::cast
        MISTAKE(auto [first, second] = ml::call<"twice">(y); y = first + second);
    })(u);
    ml::kernel([](auto y) {
        // error: results of 1 to 6 axes
        MISTAKE(y = ml::call<"number">(y));
    })(u);
    // error: an ml::user_node works in kernels
    MISTAKE(ml::view(u) = ml::call<"same">(v));
}

struct sound {
    static constexpr auto name = "sound";
    static constexpr auto match(ml::wildcard<float> x) { return x + x; }
    static constexpr auto apply(ml::wildcard<float> x) { return 2 * x; }
};

struct widens : sound {
    static constexpr auto apply(ml::wildcard<float> x) { return ml::cast<double>(x); }
};

struct doubles_arrays {
    static constexpr auto name = "doubles_arrays";
    static constexpr auto match(ml::wildcard<float, 1> x) { return x + x; }
    static constexpr auto apply(ml::wildcard<float, 1> x) { return 2 * x; }
};

void rules() {
    [[maybe_unused]] constexpr auto twice = ml::kernel([](auto y) { y += y; });
    // error: and applies ones of the same type
    MISTAKE(twice.with(ml::rewrite<widens>));
    // error: ml::rewrite needs the name of a pass that comes before apply_schedule
    MISTAKE(twice.with(ml::rewrite<sound, "form_groups">));
    // error: a rule over arrays runs before all passes
    MISTAKE(twice.with(ml::rewrite<doubles_arrays, "fuse_maps">));
}
