// Must compile: the public headers after other libraries' macros, in a GNU dialect, which has `linux` and `typeof`.

// NOLINTBEGIN(modernize-deprecated-headers)
#include <assert.h>
#include <complex.h>
#include <ctype.h>
#include <math.h>
#include <signal.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>
#if __has_include(<sys/sysmacros.h>)
#include <sys/sysmacros.h>
#endif
// NOLINTEND(modernize-deprecated-headers)

#define slots
#define signals public
#define emit
#define foreach(item, items) for (item : items) // NOLINT(bugprone-macro-parentheses)
#define forever for (;;)
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define near
#define far
#define small char

// Each comes before those that include it.
#include <memlet/arrays.hpp>

#include <memlet/npy.hpp>

#if __has_include(<nlohmann/json.hpp>)
#include <memlet/safetensors.hpp>

#include <memlet/json.hpp>
#endif

#include <memlet/sdfg.hpp>
#include <memlet/verilog.hpp>

#include <memlet/memlet.hpp>

#include <memlet/eigen.hpp>

#if !defined(slots) || !defined(signals) || !defined(emit) || !defined(foreach) || !defined(forever) || !defined(I) || \
    !defined(near) || !defined(far) || !defined(small)
#error "a macro was lost"
#endif
#if defined(check) || defined(require) || defined(verify)
#error "a macro was made"
#endif
static_assert(min(1, 2) == 1 && max(1, 2) == 2);

namespace ml = memlet;

constexpr auto at_least_one = ml::kernel([](auto x) { x = (ml::max)(x, 1); });
static_assert(std::is_void_v<decltype(at_least_one(std::declval<ml::tensor<float, 1>&>()))>);
