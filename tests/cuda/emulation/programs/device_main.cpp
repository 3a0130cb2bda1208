#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cuda_runtime_api.h>

#include <cstdio>

int main(int argc, char** argv) {
    constexpr int skipped = 77;
    // A run that is ended at its time limit still shows how far it came.
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    int devices = 0;
    const cudaError_t error = cudaGetDeviceCount(&devices);
    if (error == cudaSuccess && devices > 0) return doctest::Context(argc, argv).run();
    std::printf("Skipped: there is no CUDA device (%s)\n", cudaGetErrorString(error));
    return skipped;
}
