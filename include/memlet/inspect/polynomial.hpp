#pragma once

// Polynomials in numbered symbols, for counting points.

#include <memlet/support/containers.hpp>

#include <algorithm>
#include <cmath>

namespace memlet::detail {

struct monomial {
    double coefficient = 0;
    list<int> symbols; // sorted, each as often as its power
};

struct polynomial {
    list<monomial> terms;

    static polynomial constant(double value) {
        polynomial result;
        result.add({value, {}});
        return result;
    }

    static polynomial of_symbol(int symbol) {
        polynomial result = constant(1);
        result.terms[0].symbols.push(symbol);
        return result;
    }

    void add(const monomial& more) {
        for (monomial& entry : terms) {
            if (entry.symbols != more.symbols) continue;
            entry.coefficient += more.coefficient;
            // Sums of powers bring in fractions, which cancel only up to rounding.
            if (std::abs(entry.coefficient) > 1e-12 * std::abs(more.coefficient)) return;
            entry = terms.back();
            return terms.pop();
        }
        if (more.coefficient != 0) terms.push(more);
    }

    void add(const polynomial& more, double factor) {
        for (const monomial& entry : more.terms) add({entry.coefficient * factor, entry.symbols});
    }

    polynomial times(const polynomial& other) const {
        polynomial result;
        for (const monomial& a : terms) {
            for (const monomial& b : other.terms) {
                monomial product{a.coefficient * b.coefficient, list<int>(a.symbols.size() + b.symbols.size())};
                std::merge(a.symbols.begin(), a.symbols.end(), b.symbols.begin(), b.symbols.end(),
                           product.symbols.begin());
                result.add(product);
            }
        }
        return result;
    }

    /// The sum of its values for `symbol` from 0 up to `count`.
    polynomial summed(int symbol, const polynomial& count) const {
        list<polynomial> sums; // of each power; (k + 1) S(k) = count^(k + 1) - sum over j < k of C(k + 1, j) S(j)
        polynomial power = constant(1);
        polynomial result;
        for (monomial entry : terms) {
            const int degree = entry.symbols.size();
            entry.symbols.erase(symbol);
            const int exponent = degree - entry.symbols.size();
            for (int k = sums.size(); k <= exponent; ++k) {
                power = power.times(count);
                polynomial next;
                next.add(power, 1.0 / (k + 1));
                double binomial = 1;
                for (int j = 0; j < k; binomial = binomial * (k + 1 - j) / (j + 1), ++j)
                    next.add(sums[j], -binomial / (k + 1));
                sums.push(next);
            }
            polynomial rest;
            rest.add(entry);
            result.add(rest.times(sums[exponent]), 1);
        }
        return result;
    }
};

} // namespace memlet::detail
