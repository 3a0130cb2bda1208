// Mistakes that show in the type of an expression.

#include "mistakes.hpp"

void subscripts() {
    ml::kernel([](auto y, auto a) {
        // error: too few subscripts
        MISTAKE(y(i) = a(i));
    })(u, matrix);
    ml::kernel([](auto y, auto x) {
        // error: too many subscripts
        MISTAKE(y(i) = x(i, j));
    })(u, v);
    ml::kernel([](auto y, auto x) {
        // error: subscripts, bounds and extents must be integers
        MISTAKE(y(i) = x(i * 0.5));
    })(u, v);
    ml::kernel([](auto y, auto x, auto at) {
        // error: must be a single number, not an array
        MISTAKE(y = x(at));
    })(u, v, integers);
    ml::kernel([](auto y) {
        // error: a subscript must be an integer expression, ml::slice or ml::whole
        MISTAKE(y(nullptr) = 0);
    })(u);
    ml::kernel([](auto y) {
        // error: a name has 1 to 31 bytes
        MISTAKE(y(ml::index<"">{}) = 0);
    })(u);
}

void assignments() {
    ml::kernel([](auto x) {
        auto t = x + 1;
        // error: a value cannot be assigned to
        MISTAKE(t = 0);
    })(u);
    ml::kernel([](auto x) {
        auto t = x * 2;
        // error: a value cannot be assigned to
        MISTAKE(t += 1);
    })(u);
    ml::kernel([](auto x, auto scale) {
        // error: a value cannot be assigned to
        MISTAKE(scale = x(0));
    })(u, 2.0);
    ml::kernel([](auto x) {
        auto t = ml::sum(x);
        // error: a value cannot be assigned to
        MISTAKE(t = t + 1);
    })(u);
    ml::kernel([](auto y, auto x) {
        // error: needs ml::cast
        MISTAKE(y = x);
    })(integers, u);
    ml::kernel([](auto y, auto z) {
        // error: needs ml::cast
        MISTAKE(y(i) += z(i));
    })(u, complexes);
    ml::kernel([](auto y, auto x) {
        // error: index notation and whole arrays are mixed
        MISTAKE(y(i) = x);
    })(u, v);
    ml::kernel([](auto y, auto a) {
        // error: the value has more axes than the array
        MISTAKE(y = a);
    })(u, matrix);
    ml::kernel([](auto a, auto b) {
        using std::swap;
        // error: places cannot be swapped
        MISTAKE(swap(a, b));
    })(u, v);
    ml::kernel([](auto y) {
        // error: a kernel can use only the data that it is given
        MISTAKE(y = y + v);
    })(u);
    ml::kernel([](auto y) {
        // error: a kernel can use only the data that it is given
        MISTAKE(y = v);
    })(u);
    ml::kernel([](auto x) {
        // error: ml::eval works outside kernels
        MISTAKE(x = ml::eval(x + 1));
    })(u);
    ml::kernel([](auto x) {
        // error: ml::let and ml::zeros work in kernels
        MISTAKE(x = ml::let(0.0));
    })(u);
}

void operations() {
    ml::kernel([](auto x) {
        // error: this operation needs integers
        MISTAKE(x = x % 2);
    })(u);
    ml::kernel([](auto z) {
        // error: this operation is not defined for complex numbers
        MISTAKE(z = ml::relu(z));
    })(complexes);
    ml::kernel([](auto x) {
        // error: ~ of a bool is always true
        MISTAKE(x = ~(x > 0));
    })(u);
    ml::kernel([](auto a) {
        // error: the order of a transpose must name each axis once
        MISTAKE(a = ml::transpose<0, 0>(a));
    })(matrix);
    ml::kernel([](auto a) {
        // error: ml::broadcast needs an extent for each axis
        MISTAKE(a = ml::broadcast(a, 3));
    })(matrix);
    ml::kernel([](auto a) {
        // error: ml::matmul takes whole arrays
        MISTAKE(a(i, j) = ml::matmul(a(i, k), a(k, j)));
    })(matrix);
}

void reductions() {
    ml::kernel([](auto x) {
        // error: all but the last argument must be indices
        MISTAKE(x = ml::sum(0, x(i)));
    })(u);
    ml::kernel([](auto x) {
        // error: at most 12 indices can be named at once
        MISTAKE(x = ml::sum(i, j, k, l, m, n, p, q, i, j, k, l, m, x(i)));
    })(u);
    ml::kernel([](auto x) {
        // error: index notation and whole arrays are mixed
        MISTAKE(x = ml::sum(i, x));
    })(u);
    ml::kernel([](auto z) {
        // error: complex numbers have no minimum or maximum
        MISTAKE(z = ml::max_of(z));
    })(complexes);
    ml::kernel([](auto x) {
        // error: the array has no such axis
        MISTAKE(x = ml::sum(ml::axis<1>, x));
    })(u);
    ml::kernel([](auto x) {
        // error: the array has no such axis
        MISTAKE(x = ml::prod(ml::axis<-2>, x));
    })(u);
    ml::kernel([](auto x) {
        // error: an axis is named twice
        MISTAKE(x = ml::sum(ml::keep<0, 0>, x));
    })(u);
    ml::kernel([](auto x) {
        const auto halve = [](auto a, auto b) { return (a + b) * 0.5; };
        // error: returns a higher kind of number
        MISTAKE(x = ml::reduce(i, halve, 0, x(i)));
    })(integers);
}
