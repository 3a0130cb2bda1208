// Databases: a filter, a join on a foreign key and a grouping. It gives the discounted revenue and the number of sales
// in a range of dates for each nation of the customers.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;
using Column = std::vector<std::int32_t>;
using Totals = std::vector<std::int64_t>;

struct Sales {
    Column date, customer, cents, discount;
};

constexpr auto query = ml::kernel([](auto revenue, auto count, auto date, auto customer, auto cents, auto discount,
                                     auto nation, auto from, auto until) {
    revenue = 0;
    count = 0;
    ml::when(date(i) >= from && date(i) < until, [&] {
        revenue(nation(customer(i))) += cents(i) * (100 - discount(i));
        count(nation(customer(i))) += 1;
    });
});

// Each block first lists the rows that pass the filter, without a branch.
void by_hand(Totals& revenue, Totals& count, const Sales& sales, const Column& nation, int from, int until) {
    constexpr int block = 1024;
    const int rows = std::ssize(sales.date), nations = std::ssize(revenue);
    std::int64_t *sums = revenue.data(), *counts = count.data();
    std::ranges::fill(revenue, 0);
    std::ranges::fill(count, 0);
#pragma omp parallel for reduction(+ : sums[ : nations], counts[ : nations])
    for (int first = 0; first < rows; first += block) {
        int chosen[block], found = 0;
        for (int row = first; row < std::min(first + block, rows); ++row) {
            chosen[found] = row;
            found += int{sales.date[row] >= from} & int{sales.date[row] < until};
        }
        for (int at = 0; at < found; ++at) {
            const int row = chosen[at], group = nation[sales.customer[row]];
            sums[group] += sales.cents[row] * (100 - sales.discount[row]);
            counts[group] += 1;
        }
    }
}

} // namespace

int main() {
    const int rows = 6'000'000, customers = 150'000, nations = 25, from = 730, until = 1460;
    Sales sales{Column(rows), Column(rows), Column(rows), Column(rows)};
    Column nation(customers);
    Totals revenue(nations), count(nations), expected_revenue(nations), expected_count(nations);
    bench::fill_between(sales.date, 0, 2557);
    bench::fill_between(sales.customer, 0, customers);
    bench::fill_between(sales.cents, 100, 10'000'000);
    bench::fill_between(sales.discount, 0, 11);
    bench::fill_between(nation, 0, nations);

    const auto ours = [&] {
        query(revenue, count, sales.date, sales.customer, sales.cents, sales.discount, nation, from, until);
    };
    const auto peer = [&] { by_hand(expected_revenue, expected_count, sales, nation, from, until); };
    ours();
    peer();
    bench::require_close(revenue, expected_revenue, 0);
    bench::require_close(count, expected_count, 0);
    bench::race(ours, peer);
}
