#include "api.hpp"

using namespace memlet::testing::emulation;

namespace {

int value_of(cudaDeviceAttr attribute) {
    switch (attribute) {
    case cudaDevAttrMultiProcessorCount: return settings.multiprocessors;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return settings.threads_per_multiprocessor;
    case cudaDevAttrCooperativeLaunch: return settings.no_cooperative_launch ? 0 : 1;
    case cudaDevAttrMemoryPoolsSupported: return settings.no_memory_pools ? 0 : 1;
    case cudaDevAttrMaxPitch: return static_cast<int>(settings.max_pitch);
    default: throw refusal{cudaErrorInvalidValue, "the stand-in lacks this attribute"};
    }
}

} // namespace

cudaError_t cudaGetDeviceCount(int* count) {
    *count = 0;
    return runtime_call([&] { *count = 1; });
}

cudaError_t cudaGetDevice(int* device) {
    return runtime_call([&] { *device = 0; });
}

cudaError_t cudaSetDevice(int device) {
    return runtime_call([&] { require(device == 0, "there is one device", cudaErrorInvalidDevice); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
    return runtime_call([&] {
        require(device == 0, "there is one device", cudaErrorInvalidDevice);
        *value = value_of(attr);
    });
}
