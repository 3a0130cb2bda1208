// Views and tensors hand assignments and index notation to `statement_hooks`, which is replaced here by a recorder.

#include <memlet/data/adapt.hpp>

#include <doctest/doctest.h>

#include <concepts>
#include <utility>

namespace ml = memlet;

namespace {

// An element type and rank that no other test gives to the real hooks.
using hooked_view = ml::array_view<char16_t, 2>;
using hooked_tensor = ml::tensor<char16_t, 2>;

struct symbol {};

} // namespace

template <> struct memlet::detail::statement_hooks<hooked_view> {
    static void assign(const hooked_view& target, const hooked_view& source) { target(0, 0) = source(0, 0); }
    static void assign(const hooked_view& target, symbol) { target(0, 0) = u's'; }
    static char16_t* subscript(const hooked_view& array, int row, symbol) { return &array(row, 0); }
};

TEST_CASE("assigning to a view writes elements and never rebinds") {
    char16_t target = u't';
    char16_t source = u'a';
    auto to = ml::view(&target, {1, 1});
    const auto from = ml::view(&source, {1, 1});

    to = from;
    CHECK(target == u'a');
    source = u'b';
    to = ml::view(&source, {1, 1});
    CHECK(target == u'b');
    ml::view(&target, {1, 1}) = symbol{};
    CHECK(target == u's');
    CHECK(to.data() == &target);
}

TEST_CASE("a tensor's statements go through its view") {
    hooked_tensor t(3, 2);
    t = symbol{};
    CHECK(t(0, 0) == u's');
    CHECK(t(2, symbol{}) == &t(2, 0));
    CHECK(ml::view(t)(1, symbol{}) == &t(1, 0));
    static_assert(!std::invocable<hooked_tensor, int, symbol>, "the result would outlive a temporary tensor");
}
