#pragma once

// The derivative of each scalar operation. At ties and kinks they are PyTorch's.

#include <memlet/autodiff/nodes.hpp>

#include <bit>
#include <cstdint>
#include <numbers>

namespace memlet::detail::autodiff {

/// An instruction, with operators that add further ones.
struct formula {
    tasklet_builder* builder = nullptr;
    int id = none;

    constexpr dtype type() const { return (*builder)[id].type; }
    constexpr formula as(dtype other) const { return {builder, builder->cast(id, other)}; }
    /// A literal of the same type.
    constexpr formula literal(double value) const {
        return formula{builder, builder->constant(dtype::float64, std::bit_cast<std::int64_t>(value))}.as(type());
    }
    template <class Op> constexpr formula of() const { return {builder, builder->apply<Op>(id)}; }
    template <class Op> constexpr formula of(formula other) const {
        return {builder, builder->apply<Op>(id, other.id)};
    }
    template <class Op> constexpr formula is(formula other) const {
        return {builder, builder->apply(ops::code<Op>, dtype::boolean, id, other.id)};
    }
    template <class Op> constexpr formula is(double other) const { return is<Op>(literal(other)); }
    constexpr formula is_nan() const { return is<ops::not_equal>(*this); }
    /// The real or imaginary part.
    template <class Op> constexpr formula part() const {
        return {builder, builder->apply(ops::code<Op>, ops::real_part(type()), id)};
    }
    constexpr formula conjugate() const {
        if (kind_of(type()) != number_kind::complex) return *this;
        return (*builder)[id].is(ops::code<ops::conj>) ? formula{builder, (*builder)[id].operands[0]} : of<ops::conj>();
    }
    /// For a condition.
    constexpr formula choose(formula a, formula b) const {
        return {builder, builder->apply(ops::code<ops::where>, a.type(), id, a.id, b.id)};
    }

    constexpr formula operator-() const {
        return (*builder)[id].is(ops::code<ops::negate>) ? formula{builder, (*builder)[id].operands[0]}
                                                         : of<ops::negate>();
    }
    constexpr formula operator!() const { return of<ops::logical_not>(); }
    constexpr formula operator+(formula other) const {
        return (*builder)[other.id].is(ops::code<ops::negate>) ? of<ops::subtract>(-other) : of<ops::add>(other);
    }
    constexpr formula operator-(formula other) const { return of<ops::subtract>(other); }
    /// A sign moves outwards, where it can join a sum.
    template <class Op> constexpr formula scaled(formula other) const {
        return (*builder)[id].is(ops::code<ops::negate>) ? -(-*this).of<Op>(other) : of<Op>(other);
    }
    constexpr formula operator*(formula other) const { return scaled<ops::multiply>(other); }
    constexpr formula guarded_times(formula factor) const {
        return {builder, builder->apply(ops::marks::guarded_product, type(), id, factor.id)};
    }
    constexpr formula operator/(formula other) const { return scaled<ops::divide>(other); }
    constexpr formula operator&(formula other) const { return of<ops::logical_and>(other); }
    constexpr formula operator|(formula other) const { return of<ops::logical_or>(other); }
    constexpr formula operator+(double other) const { return *this + literal(other); }
    constexpr formula operator-(double other) const { return *this - literal(other); }
    constexpr formula operator*(double other) const { return *this * literal(other); }
};

/// The derivative of `lgamma`: ten steps of its recurrence, then Stirling's series, and a reflection below 1/2.
constexpr formula digamma(formula given) {
    const formula x = given.as(dtype::float64);
    const formula one = x.literal(1);
    const formula reflects = x.is<ops::less>(0.5);
    const formula start = reflects.choose(one - x, x);
    formula steps = one / start;
    for (int n = 1; n < 10; ++n) steps = steps + (one / (start + n));
    const formula far = start + 10;
    const formula small = one / (far * far);
    formula series = x.literal(1.0 / 12);
    for (const double bernoulli : {-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
        series = (series * small) + bernoulli;
    const formula positive = far.of<ops::log>() - (x.literal(0.5) / far) - (series * small) - steps;
    const formula angle = (x - x.of<ops::rint>()) * std::numbers::pi;
    return reflects.choose(positive - (x.literal(std::numbers::pi) / angle.of<ops::tan>()), positive).as(given.type());
}

/// One application of an operation, and its result `y`.
struct application {
    int code = 0;
    formula a, b, c, y;

    template <class... Op> constexpr bool is() const { return ((code == ops::code<Op>) || ...); }
};

/// Whether a change in one operand can change the result, but for jumps.
constexpr bool depends_smoothly(int code, int operand) {
    const application op{code, {}, {}, {}, {}};
    if (code == ops::marks::stop || code == ops::marks::cotangent_of || code == ops::marks::passes_to) return false;
    if (code == ops::marks::attach) return operand < 2;
    if (op.is<ops::where>()) return operand > 0;
    if (op.is<ops::copysign, ops::nextafter>()) return operand == 0;
    return !op.is<ops::floor, ops::ceil, ops::trunc, ops::round, ops::rint, ops::nearbyint, ops::floor_div,
                  ops::logb>();
}

/// Where an operation that chooses takes its `operand`. It has no `id` for other operations.
constexpr formula where_chosen(const application& op, int operand) {
    const formula own = operand == 0 ? op.a : op.b;
    const formula other = operand == 0 ? op.b : op.a;
    if (op.is<ops::where>()) return operand == 1 ? op.a : !op.a;
    if (op.is<ops::max>()) return !own.is<ops::less>(other);
    if (op.is<ops::min>()) return !own.is<ops::greater>(other);
    if (op.is<ops::relu>()) return !op.y.is<ops::less_equal>(0);
    if (op.is<ops::fdim>()) return op.a.is<ops::greater>(op.b);
    if (op.code == ops::marks::at_least)
        return operand == 1 ? op.b.is<ops::greater_equal>(op.a) : op.b.is<ops::less>(op.a);
    if (op.code == ops::marks::at_most)
        return operand == 0 ? op.a.is<ops::less_equal>(op.b) : op.a.is<ops::greater>(op.b);
    if (!op.is<ops::fmax, ops::fmin>()) return {};
    const formula first =
        (op.is<ops::fmax>() ? op.a.is<ops::greater_equal>(op.b) : op.a.is<ops::less_equal>(op.b)) | op.b.is_nan();
    return operand == 0 ? first : !first;
}

constexpr formula times_partial_of_function(const application& op, formula d) {
    const formula a = op.a;
    const formula y = op.y;
    const formula one = a.literal(1);
    const auto root = [](formula x) { return x.of<ops::sqrt>(); };
    if (op.is<ops::exp>()) return d * y;
    if (op.is<ops::log>()) return d / a;
    if (op.is<ops::tanh>()) return d * (one - (y * y));
    if (op.is<ops::sigmoid>()) return d * ((one - y) * y);
    if (op.is<ops::sqrt>()) return d / (y * 2);
    if (op.is<ops::sin>()) return d * a.of<ops::cos>();
    if (op.is<ops::cos>()) return -(d * a.of<ops::sin>());
    if (op.is<ops::tan>()) return d * ((y * y) + 1);
    if (op.is<ops::cbrt>()) return d / (y * y * 3);
    if (op.is<ops::exp2>()) return d * (y * std::numbers::ln2);
    if (op.is<ops::expm1>()) return d * a.of<ops::exp>();
    if (op.is<ops::log2>()) return d / (a * std::numbers::ln2);
    if (op.is<ops::log10>()) return d / (a * std::numbers::ln10);
    if (op.is<ops::log1p>()) return d / (a + 1);
    if (op.is<ops::asin>()) return d / root((one - a) * (a + 1));
    if (op.is<ops::acos>()) return -(d / root((one - a) * (a + 1)));
    if (op.is<ops::atan>()) return d / ((a * a) + 1);
    if (op.is<ops::sinh>()) return d * a.of<ops::cosh>();
    if (op.is<ops::cosh>()) return d * a.of<ops::sinh>();
    if (op.is<ops::asinh>())
        return d / (kind_of(a.type()) == number_kind::real ? a.of<ops::hypot>(one) : root((a * a) + 1));
    if (op.is<ops::acosh>()) return d / (root(a - 1) * root(a + 1));
    if (op.is<ops::atanh>()) return d / ((one - a) * (a + 1));
    if (op.is<ops::erf, ops::erfc>())
        return d * ((-(a * a)).of<ops::exp>() * ((op.is<ops::erf>() ? 2 : -2) * std::numbers::inv_sqrtpi));
    if (op.is<ops::lgamma>()) return d * digamma(a);
    if (op.is<ops::tgamma>()) return d * (y * digamma(a));
    return {};
}

constexpr formula times_partial_of_power(const application& op, int operand, formula d) {
    const formula zero = op.a.literal(0);
    if (operand == 0) return d * op.b.is<ops::equal>(0).choose(zero, op.b * op.a.of<ops::pow>(op.b - 1));
    const formula exponent = kind_of(op.b.type()) == number_kind::real ? op.b : op.b.part<ops::real>();
    const formula is_flat = op.a.is<ops::equal>(0) & exponent.is<ops::greater_equal>(0);
    return d * is_flat.choose(zero, op.y * op.a.of<ops::log>());
}

/// `d` times the derivative by one operand, wherever that is chosen. For complex numbers, the operation must be
/// holomorphic. It has no `id` if there is no derivative.
constexpr formula times_partial(const application& op, int operand, formula d) {
    const formula a = op.a;
    const formula b = op.b;
    const bool is_first = operand == 0;
    if (op.is<ops::multiply>()) return d * (is_first ? b : a);
    if (op.is<ops::add, ops::where, ops::relu, ops::fmin, ops::fmax, ops::nextafter>()) return d;
    if (op.is<ops::subtract, ops::fdim>()) return is_first ? d : -d;
    if (op.is<ops::negate>()) return -d;
    if (op.is<ops::divide>()) return is_first ? d / b : -(d / b * op.y);
    if (op.is<ops::min, ops::max>()) return a.is<ops::equal>(b).choose(d * 0.5, d);
    if (op.is<ops::abs, ops::fabs>()) return a.is<ops::greater>(0).choose(d, a.is<ops::less>(0).choose(-d, d * 0));
    if (op.is<ops::pow>()) return times_partial_of_power(op, operand, d);
    if (op.is<ops::hypot>()) return d * ((is_first ? a : b) / op.y);
    if (op.is<ops::atan2>()) return d * ((is_first ? b : -a) / ((a * a) + (b * b)));
    if (op.is<ops::copysign>())
        return d * a.is<ops::equal>(0).choose(a.literal(0),
                                              a.literal(1).of<ops::copysign>(a) * a.literal(1).of<ops::copysign>(b));
    if (op.is<ops::mod, ops::fmod, ops::remainder>()) return is_first ? d : -(d * ((a - op.y) / b).of<ops::rint>());
    if (op.is<ops::fma>()) return operand == 2 ? d : d * (is_first ? b : a);
    if (op.code == ops::marks::at_least || op.code == ops::marks::at_most) return d;
    if (op.code == ops::marks::guarded_product) return is_first ? d.guarded_times(b) : a.guarded_times(d);
    if (op.code == ops::marks::attach) return is_first ? d : d * op.c;
    return ops::is_user_function(op.code) ? formula{} : times_partial_of_function(op, d);
}

/// `z / |z|`, and 0 at 0.
constexpr formula direction_of(const application& op) {
    return op.y.is<ops::equal>(0).choose(op.a.literal(0), op.a / op.y.as(op.a.type()));
}

constexpr formula times_i(formula real) {
    return {real.builder,
            real.builder->apply(ops::code<ops::complex>, ops::complex_form(real.type()), real.literal(0).id, real.id)};
}

/// A complex number becomes a real one by losing its imaginary part.
constexpr formula converted(formula value, dtype type) {
    const bool drops = kind_of(value.type()) == number_kind::complex && kind_of(type) == number_kind::real;
    return (drops ? value.part<ops::real>() : value).as(derivative_type(type));
}

/// What the tangent `d` of an operand adds to that of the result.
constexpr formula pushed_forward(const application& op, int operand, formula d) {
    const bool is_complex = kind_of(d.type()) == number_kind::complex;
    if (op.is<ops::cast, ops::real>()) return converted(d, op.y.type());
    if (op.is<ops::imag>()) return is_complex ? d.part<ops::imag>() : d.literal(0);
    if (op.is<ops::conj>()) return d.conjugate();
    if (op.is<ops::complex>()) return operand == 0 ? d.as(op.y.type()) : times_i(d);
    if (op.is<ops::abs>() && is_complex) return (direction_of(op).conjugate() * d).part<ops::real>();
    return times_partial(op, operand, d);
}

/// What the cotangent `d` of the result adds to that of an operand. That of `x + iy` is the cotangent of `x` plus `i`
/// times that of `y`.
constexpr formula pulled_back(const application& op, int operand, formula d) {
    if (op.is<ops::cast, ops::real>()) return converted(d, op.a.type());
    if (op.is<ops::complex>()) return operand == 0 ? d.part<ops::real>() : d.part<ops::imag>();
    const bool is_complex = kind_of((op.is<ops::where>() ? op.b : op.a).type()) == number_kind::complex;
    if (op.is<ops::imag>()) return is_complex ? times_i(d) : d.literal(0);
    if (op.is<ops::conj>()) return d.conjugate();
    if (!is_complex || op.is<ops::add, ops::subtract, ops::negate, ops::where>()) return times_partial(op, operand, d);
    if (op.is<ops::abs>()) return d.as(op.a.type()) * direction_of(op);
    if (op.is<ops::multiply>()) return d * (operand == 0 ? op.b : op.a).conjugate();
    const formula product = times_partial(op, operand, d.conjugate());
    return product.id == none ? product : product.conjugate();
}

} // namespace memlet::detail::autodiff
