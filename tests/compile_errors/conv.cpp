// Convolutions that are wrong in their types or literals.

#include "mistakes.hpp"

extern ml::tensor<float, 4> images, filters;
extern ml::tensor<float, 3> lines;

void convolutions() {
    // error: ml::conv needs an input of 3 to 5 axes
    MISTAKE(ml::eval(ml::conv(matrix, matrix)));
    // error: ml::conv needs an input of 3 to 5 axes, and filters with as many
    MISTAKE(ml::eval(ml::conv(images, lines)));
    // error: the bias of ml::conv must be an array with one axis
    MISTAKE(ml::eval(ml::conv(images, filters, matrix)));
    // error: an option of a convolution takes one number, or one for each spatial axis
    MISTAKE(static_cast<void>(ml::conv(images, filters, {.stride = {1, 2, 3}})));
    // error: subscripts, bounds and extents must be integers
    MISTAKE(static_cast<void>(ml::conv(images, filters, {.groups = 1.5})));
    // error: a stride of ml::conv must be at least 1
    MISTAKE(ml::kernel([](auto y, auto x) { y = ml::conv(x, x, {.stride = 0}); })(images, filters));
    // error: a pad of ml::conv must not be negative
    MISTAKE(ml::kernel([](auto y, auto x) { y = ml::conv(x, x, {.pad = {1, -1}}); })(images, filters));
    // error: ml::conv_transpose needs an input of 3 to 5 axes
    MISTAKE(ml::eval(ml::conv_transpose(images, lines)));
    // error: an output_pad of ml::conv_transpose must be less than its stride or its dilation
    MISTAKE(ml::kernel([](auto y, auto x) { y = ml::conv_transpose(x, x, {.output_pad = 1}); })(images, filters));
}
