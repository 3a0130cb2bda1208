#include "api.hpp"

using namespace memlet::testing::emulation;

namespace {

int value_of(cudaDeviceAttr attribute, int device) {
    switch (attribute) {
    case cudaDevAttrMultiProcessorCount: return multiprocessors_of(device);
    case cudaDevAttrMaxThreadsPerMultiProcessor: return settings.threads_per_multiprocessor;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return static_cast<int>(settings.shared_bytes_per_multiprocessor);
    case cudaDevAttrCooperativeLaunch: return settings.no_cooperative_launch ? 0 : 1;
    case cudaDevAttrMemoryPoolsSupported: return settings.no_memory_pools ? 0 : 1;
    case cudaDevAttrMaxPitch: return static_cast<int>(settings.max_pitch);
    default: throw refusal{cudaErrorInvalidValue, "the stand-in lacks this attribute"};
    }
}

} // namespace

cudaError_t cudaGetDeviceCount(int* count) {
    *count = 0;
    return runtime_call([&] { *count = device_count; });
}

cudaError_t cudaGetDevice(int* device) {
    return runtime_call([&] { *device = current_device; });
}

cudaError_t cudaSetDevice(int device) {
    return runtime_call([&] { require_device(device), current_device = device; });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
    return runtime_call([&] {
        require_device(device);
        *value = value_of(attr, device);
    });
}
