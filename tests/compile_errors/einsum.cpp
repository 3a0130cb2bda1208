// Subscripts that NumPy would refuse too.

#include "mistakes.hpp"

void subscripts() {
    // error: ml::einsum needs one operand for each term
    MISTAKE(ml::eval(ml::einsum<"pq,q">(matrix)));
    // error: a term of this einsum has more letters than its operand has axes
    MISTAKE(ml::eval(ml::einsum<"pq">(u)));
    // error: a term of this einsum has fewer letters than its operand has axes
    MISTAKE(ml::eval(ml::einsum<"p">(matrix)));
    // error: the dots in a term of an einsum must make one ellipsis
    MISTAKE(ml::eval(ml::einsum<"..p">(matrix)));
    // error: the labels of an einsum must be letters
    MISTAKE(ml::eval(ml::einsum<"p_">(matrix)));
    // error: an einsum has at most one arrow
    MISTAKE(ml::eval(ml::einsum<"p>p">(u)));
    // error: an einsum has one output
    MISTAKE(ml::eval(ml::einsum<"p->p,p">(u)));
    // error: a letter of this einsum's output is in none of its inputs
    MISTAKE(ml::eval(ml::einsum<"p->q">(u)));
    // error: a letter stands twice in this einsum's output
    MISTAKE(ml::eval(ml::einsum<"p->pp">(u)));
    // error: the ellipsis of this einsum stands for some axes
    MISTAKE(ml::eval(ml::einsum<"p...->p">(matrix)));
    // error: extents that must agree are different
    MISTAKE(ml::eval(ml::einsum<"p,p">(three, four)));
    // error: ml::expansion takes openblas, eigen, engine, maps, im2row
    MISTAKE(ml::kernel([](auto x) { x = 0; }).with(ml::expansion<"blas">)(u));
}
