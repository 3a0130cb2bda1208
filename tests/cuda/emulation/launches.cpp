#include "grid.hpp"
#include "stream.hpp"

#include <memlet/cuda/device/limits.hpp>

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <new>
#include <utility>

using namespace memlet::testing::emulation;
using memlet::detail::cuda::warp_size;

namespace {

constexpr unsigned max_grid_x = std::numeric_limits<int>::max();
constexpr unsigned max_grid_yz = 65535;
constexpr unsigned max_block_threads = 1024;
constexpr unsigned max_block_z = 64;
constexpr std::size_t default_shared_bytes = 48 << 10;
constexpr std::size_t max_parameter_bytes = 32764;
// That of the smallest devices that the toolkit supports.
constexpr int max_blocks_per_multiprocessor = 16;

const kernel_descriptor& descriptor_of(const void* function) {
    require(function != nullptr, "there is no kernel", cudaErrorInvalidDeviceFunction);
    return *static_cast<const kernel_descriptor*>(function);
}

/// The dynamic shared memory that a block of a kernel may have on the current device.
std::size_t& shared_limit_of(const void* function) {
    static auto& limits = *new std::map<std::pair<const void*, int>, std::size_t>;
    return limits.try_emplace({function, current_device}, default_shared_bytes).first->second;
}

int occupancy(const void* function, int threads, std::size_t shared_bytes) {
    if (threads > settings.threads_per_multiprocessor || shared_bytes > shared_limit_of(function)) return 0;
    const int warps = (threads + warp_size - 1) / warp_size;
    const auto by_shared =
        static_cast<int>(settings.shared_bytes_per_multiprocessor / std::max<std::size_t>(shared_bytes, 1));
    return std::min(
        {settings.threads_per_multiprocessor / warp_size / warps, by_shared, max_blocks_per_multiprocessor});
}

bool within(dim3 size, unsigned x, unsigned y, unsigned z) {
    return size.x >= 1 && size.x <= x && size.y >= 1 && size.y <= y && size.z >= 1 && size.z <= z;
}

/// Byte by byte, as CUDA does it: no constructor or destructor runs.
std::shared_ptr<void> copy_of_body(const kernel_descriptor& kernel, const void* body) {
    const std::align_val_t alignment{kernel.alignment};
    std::shared_ptr<void> copy(operator new(kernel.size, alignment),
                               [=](void* old) { operator delete(old, alignment); });
    std::memcpy(copy.get(), body, kernel.size);
    return copy;
}

void submit_launch(const void* function, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                   cudaStream_t handle, bool cooperative) {
    const kernel_descriptor& kernel = descriptor_of(function);
    require(within(grid, max_grid_x, max_grid_yz, max_grid_yz), "the grid is empty or too large",
            cudaErrorInvalidConfiguration);
    require(within(block, max_block_threads, max_block_threads, max_block_z) &&
                block.x * block.y * block.z <= max_block_threads,
            "the block is empty or too large", cudaErrorInvalidConfiguration);
    const auto threads = static_cast<int>(block.x * block.y * block.z);
    const std::int64_t blocks = std::int64_t{grid.x} * grid.y * grid.z;
    require(threads <= settings.threads_per_multiprocessor, "the block needs too many registers",
            cudaErrorLaunchOutOfResources);
    require(shared_bytes <= shared_limit_of(function), "too much shared memory");
    require(kernel.size <= max_parameter_bytes, "the parameters are too large");
    require(arguments != nullptr && arguments[0] != nullptr, "the kernel's argument is missing");
    if (cooperative) {
        require(!settings.no_cooperative_launch, "the device has no cooperative launch", cudaErrorNotSupported);
        require(blocks <= occupancy(function, threads, shared_bytes) * settings.multiprocessors,
                "the blocks cannot all be resident", cudaErrorCooperativeLaunchTooLarge);
    }

    require(stream_of(handle).device == current_device, "the stream is of another device",
            cudaErrorInvalidResourceHandle);

    const auto body = copy_of_body(kernel, arguments[0]);
    const launch shape{.kernel = &kernel,
                       .body = body.get(),
                       .blocks = blocks,
                       .blocks_x = static_cast<int>(grid.x),
                       .threads = threads,
                       .threads_x = static_cast<int>(block.x),
                       .shared_bytes = shared_bytes,
                       .cooperative = cooperative};
    const auto run = [shape, body] {
        const launch_outcome outcome = run_grid(shape, settings.thread_order);
        counts.grid_barriers += outcome.grid_barriers;
        if (!outcome.fault.empty()) report_fault(outcome.fault);
    };
    submit(stream_of(handle), {run});
    ++counts.launches;
    if (cooperative) ++counts.cooperative_launches;
}

} // namespace

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t sharedMem,
                             cudaStream_t stream) {
    return runtime_call([&] { submit_launch(func, gridDim, blockDim, args, sharedMem, stream, false); });
}

cudaError_t cudaLaunchCooperativeKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t sharedMem,
                                        cudaStream_t stream) {
    return runtime_call([&] { submit_launch(func, gridDim, blockDim, args, sharedMem, stream, true); });
}

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
    return runtime_call([&] {
        descriptor_of(func);
        require(attr == cudaFuncAttributeMaxDynamicSharedMemorySize, "the stand-in lacks this attribute");
        require(value >= 0 && std::cmp_less_equal(value, settings.shared_bytes_per_multiprocessor),
                "too much shared memory");
        shared_limit_of(func) = static_cast<std::size_t>(value);
    });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, const void* func, int blockSize,
                                                          size_t dynamicSMemSize) {
    return runtime_call([&] {
        descriptor_of(func);
        require(blockSize > 0, "the block is empty");
        *numBlocks = occupancy(func, blockSize, dynamicSMemSize);
    });
}
