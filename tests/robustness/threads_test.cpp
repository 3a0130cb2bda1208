// Kernels among the user's own threads. CTest also runs this with OMP_THREAD_LIMIT=1 and with OMP_DYNAMIC=true.

#include "robustness/workloads.hpp"

#include <atomic>
#include <thread>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace robustness {

TEST_SUITE_BEGIN("threads");

TEST_CASE("any number of threads gives the same values") {
    for (const workload& work : workloads())
        for (const int threads : {0, 1, 2, 3, 7}) CHECK_MESSAGE(work.is_right_on(threads), work.name, " on ", threads);
}

TEST_CASE("many of the user's threads call kernels at once") {
    const std::vector<workload>& all = workloads();
    std::vector<std::atomic<int>> right(all.size());
    constexpr int users = 12;
    {
        std::vector<std::jthread> threads;
        threads.reserve(users);
        for (int user = 0; user < users; ++user) {
            threads.emplace_back([&, user] {
                // Some are in the same kernel, and some in others.
                for (std::size_t turn = 0; turn < all.size(); ++turn) {
                    const std::size_t n = (turn + (user / 3)) % all.size();
                    right[n] += all[n].is_right_on(user % 3) ? 1 : 0;
                }
            });
        }
    }
    for (std::size_t n = 0; n < all.size(); ++n) CHECK_MESSAGE(right[n] == users, all[n].name);
}

#if defined(_OPENMP)
TEST_CASE("kernels are called inside the user's parallel region, nested or not") {
    const int levels_before = omp_get_max_active_levels();
    for (const workload& work : workloads()) {
        for (const int levels : {1, 2}) {
            // `omp_in_parallel` is false in a region of one thread.
            for (const int team : {1, 3}) {
                omp_set_max_active_levels(levels);
                std::atomic<int> right = 0;
#pragma omp parallel for num_threads(team)
                for (int call = 0; call < 3; ++call) right += work.is_right_on(call) ? 1 : 0;
                CHECK_MESSAGE(right == 3, work.name, " in a team of ", team, " with ", levels, " levels");
            }
        }
    }
    omp_set_max_active_levels(levels_before);
}
#endif

TEST_SUITE_END();

} // namespace robustness
