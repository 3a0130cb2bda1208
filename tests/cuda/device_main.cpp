// The tests on a real device, without the stand-ins.

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cuda_runtime_api.h>
#include <emulation.hpp>

#include <cstdio>

namespace memlet::testing::emulation {

bool is_linked() { return false; }
counters counted() { return {}; }
switches current_switches() { return {}; }
void set_switches(const switches& /*wanted*/) {}

} // namespace memlet::testing::emulation

int main(int argc, char** argv) {
    constexpr int skipped = 77;
    // A run that is ended at its time limit still shows how far it came.
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    int devices = 0;
    const cudaError_t error = cudaGetDeviceCount(&devices);
    if (error != cudaSuccess || devices == 0) {
        std::printf("Skipped: there is no CUDA device (%s)\n", cudaGetErrorString(error));
        return skipped;
    }
#if defined(MEMLET_NEEDS_HOPPER)
    int major = 0;
    if (cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0) == cudaSuccess && major != 9) {
        std::puts("Skipped: the device is not of compute capability 9.0");
        return skipped;
    }
#endif
    return doctest::Context(argc, argv).run();
}
