// What becomes of OpenMP's threads from call to call: across fork(), teams of all sizes and floating-point modes.

#include "robustness/workloads.hpp"

#include <atomic>
#include <cfenv>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <set>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace robustness {
namespace {

namespace host = memlet::detail::host;

const workload& symmetric_product() {
    return *std::ranges::find(workloads(), std::string("a matrix times its transpose"), &workload::name);
}

bool all_are_right_on(int threads) {
    return std::ranges::all_of(workloads(), [&](const workload& work) { return work.is_right_on(threads); });
}

template <class Check> bool holds_in_a_child(const Check& check) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(check() ? 0 : 1);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/// What each of a few parts finds, in a region of their own and then in a team.
template <class Find> std::vector<float> found_by_parts(const Find& find) {
    constexpr int parts = 3;
    std::vector<float> found(2 * parts);
    host::for_each_part(parts, [&](int part) { found[part] = find(); });
    host::team::gather(parts, [&] {
        host::team::led_by_this_thread()->pin_parts(true);
        host::for_each_part(parts, [&](int part) { found[parts + part] = find(); });
    });
    return found;
}

float sum_of(float a, float b) {
    const volatile float unknown = a;
    const volatile float sum = unknown + b;
    return sum;
}

void flush_subnormals() {
#if defined(__SSE2__)
    _mm_setcsr(_mm_getcsr() | 0x8040U);
#elif defined(__aarch64__)
    std::uint64_t control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | (1U << 24U)));
#endif
}

#if defined(_OPENMP) && defined(MEMLET_HAS_OPENBLAS)
/// Each element is 1 plus tiny terms, and so stays 1 unless the sum is rounded up.
int elements_rounded_up_in_product(bool is_symmetric) {
    constexpr int size = 128;
    std::vector<float> a(size * size, 1e-10F), c(size * size);
    std::fill_n(a.begin(), size, 1.0F);
    const std::vector<float> b = a;
    host::gemm<float>({size,
                       size,
                       size,
                       1,
                       {a.data(), 1, size},
                       {is_symmetric ? a.data() : b.data(), size, 1},
                       0,
                       {c.data(), size, 1}},
                      nullptr, omp_get_max_threads());
    return static_cast<int>(std::ranges::count_if(c, [](float element) { return element > 1; }));
}
#endif

} // namespace

TEST_SUITE_BEGIN("threads");

TEST_CASE("a child of fork() runs every kind of kernel, and so does its parent afterwards") {
    REQUIRE(all_are_right_on(0));
    CHECK(holds_in_a_child([] { return all_are_right_on(0) && holds_in_a_child([] { return all_are_right_on(3); }); }));
    CHECK(all_are_right_on(0));
}

TEST_CASE("a child of fork() makes a product, though other threads were making theirs") {
    const workload& work = symmetric_product();
    std::atomic<int> wrong = 0;
    const auto multiply = [&](const std::stop_token& stop, int threads) {
        support::matrix target = work.start;
        while (!stop.stop_requested()) {
            std::ranges::copy(work.start, target.begin());
            work.run(target, threads);
            wrong += std::ranges::equal(target, work.expected.all) ? 0 : 1;
        }
    };
    const std::jthread on_a_team(multiply, 0), alone(multiply, 1);
    for (int child = 0; child < 10; ++child)
        REQUIRE(holds_in_a_child([&] { return work.is_right_on(0) && work.is_right_on(1); }));
    CHECK(wrong == 0);
}

TEST_CASE("more threads than OpenBLAS has buffers make a product at once") {
    constexpr int users = 150;
    const workload& work = symmetric_product();
    std::atomic<int> right = 0;
    {
        std::latch start(users);
        std::vector<std::jthread> threads;
        threads.reserve(users);
        for (int user = 0; user < users; ++user)
            threads.emplace_back([&, user] { start.arrive_and_wait(), right += work.is_right_on(user % 2) ? 1 : 0; });
    }
    CHECK(right == users);
}

TEST_CASE("each part runs once under any wait policy, whether the members are awake or not") {
    const char* const setting = std::getenv("OMP_WAIT_POLICY");
    const std::string before = setting != nullptr ? setting : "";
    for (const std::string policy : {" Passive", "ACTIVE", ""}) {
        setenv("OMP_WAIT_POLICY", policy.c_str(), 1);
        CHECK((host::spin_time_by_policy() == 0) == (policy == " Passive"));
        CHECK((host::spin_time_by_policy() > 1'000'000'000) == (policy == "ACTIVE"));
        constexpr int iterations = 2000;
        std::vector<int> runs(5);
        host::team::gather(4, [&] {
            for (int iteration = 0; iteration < iterations; ++iteration) {
                if (iteration % 500 == 0) usleep(2000);
                host::for_each_part(5, [&](int part) {
                    if (iteration % 500 == 100 + part) usleep(2000);
                    ++runs[part];
                });
            }
        });
        CHECK(runs == std::vector<int>(5, iterations));
    }
    setting != nullptr ? setenv("OMP_WAIT_POLICY", before.c_str(), 1) : unsetenv("OMP_WAIT_POLICY");
}

TEST_CASE("workers round and flush as their caller does") {
    const auto rounded = [] { return sum_of(1, 1e-20F); };
    const auto subnormal = [] { return sum_of(0x1.8p-126F, -0x1p-126F); };
    const auto all = [](float value) { return std::vector<float>(6, value); };
    REQUIRE(found_by_parts(rounded) == all(1));
    std::fenv_t usual;
    std::fegetenv(&usual);

    std::fesetround(FE_UPWARD);
    const std::vector<float> up = found_by_parts(rounded);
    const std::vector<float> modes = found_by_parts([] { return static_cast<float>(std::fegetround()); });
    std::fesetenv(&usual);
    CHECK(up == all(1 + 0x1p-23F));
    CHECK(modes == all(FE_UPWARD));

    flush_subnormals();
    const float by_caller = subnormal();
    const std::vector<float> flushed = found_by_parts(subnormal);
    std::fesetenv(&usual);
    CHECK(flushed == all(by_caller));
    CHECK(found_by_parts(subnormal) == all(0x1p-127F));
}

#if defined(_OPENMP)
#if defined(MEMLET_HAS_OPENBLAS)
TEST_CASE("OpenBLAS's workers round as their caller does, and get their own mode back") {
    const auto check = [](bool is_symmetric) {
        CHECK(elements_rounded_up_in_product(is_symmetric) == 0);
        std::fesetround(FE_UPWARD);
        CHECK(elements_rounded_up_in_product(is_symmetric) == 128 * 128);
        std::fesetround(FE_TONEAREST);
        std::atomic<int> changed = 0;
#pragma omp parallel
        {
            changed += std::fegetround() != FE_TONEAREST ? 1 : 0;
            if (omp_get_thread_num() > 0) std::fesetround(FE_UPWARD);
        }
        CHECK(changed == 0);
        CHECK(elements_rounded_up_in_product(is_symmetric) == 0);
#pragma omp parallel
        std::fesetround(FE_TONEAREST);
    };
    // A new thread has a pool of the default size, which OpenBLAS may then use.
    for (const bool is_symmetric : {false, true}) std::jthread(check, is_symmetric).join();
}
#endif

TEST_CASE("no mix of team sizes creates a thread, once the largest has run") {
    if (omp_get_dynamic() != 0) return; // OpenMP then chooses the sizes
    const auto thread_ids = [] {
        std::set<std::string> ids;
        for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) ids.insert(entry.path());
        return ids;
    };
    const int setting = omp_get_max_threads();
    omp_set_num_threads(5);
    for (const int largest : {5, 7}) {
        REQUIRE(workloads().front().is_right_on(largest));
        const std::set<std::string> before = thread_ids();
        for (const int threads : {2, 0, 3, 1, largest})
            for (const workload& work : workloads()) {
                CHECK(work.is_right_on(threads));
                CHECK_MESSAGE(std::ranges::includes(before, thread_ids()), work.name, " on ", threads);
            }
    }
    omp_set_num_threads(setting);
}
#endif

TEST_SUITE_END();

} // namespace robustness
