#include "ptx/launch.hpp"
#include "stream.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <utility>
#include <vector>

using namespace memlet::testing::emulation;

namespace {

constexpr int warp_size = 32;
constexpr unsigned max_grid_x = std::numeric_limits<int>::max();
constexpr unsigned max_block_threads = 1024;
constexpr std::size_t default_shared_bytes = 48 << 10;
// That of the smallest devices that the toolkit supports.
constexpr int max_blocks_per_multiprocessor = 16;

ptx::kernel kernel_of(const void* function) {
    try {
        return ptx::kernel_at(function);
    } catch (const ptx::fault& found) {
        throw refusal{cudaErrorInvalidDeviceFunction, (immortal<std::string>() = found.reason).c_str()};
    }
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

bool within(dim3 size, unsigned most) { return size.x >= 1 && size.x <= most && size.y == 1 && size.z == 1; }

void submit_launch(const void* function, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                   cudaStream_t handle, bool cooperative) {
    const ptx::kernel kernel = kernel_of(function);
    require(within(grid, max_grid_x), "the grid is empty, too large or not a line", cudaErrorInvalidConfiguration);
    require(within(block, max_block_threads), "the block is empty, too large or not a line",
            cudaErrorInvalidConfiguration);
    const auto threads = static_cast<int>(block.x);
    require(threads <= settings.threads_per_multiprocessor, "the block needs too many registers",
            cudaErrorLaunchOutOfResources);
    require(shared_bytes <= shared_limit_of(function), "too much shared memory");
    if (cooperative) {
        require(!settings.no_cooperative_launch, "the device has no cooperative launch", cudaErrorNotSupported);
        require(std::cmp_less_equal(grid.x,
                                    occupancy(function, threads, shared_bytes) * multiprocessors_of(current_device)),
                "the blocks cannot all be resident", cudaErrorCooperativeLaunchTooLarge);
    }
    require(stream_of(handle).device == current_device, "the stream is of another device",
            cudaErrorInvalidResourceHandle);

    std::vector<std::byte> parameters;
    for (const ptx::variable& each : kernel.entry->parameters) {
        parameters.resize(each.start + each.bytes);
        std::memcpy(&parameters[each.start], *arguments++, each.bytes);
    }
    const auto run = [=, device = current_device] {
        try {
            ptx::run_grid({kernel, parameters, grid.x, threads, shared_bytes, cooperative, device}, settings, counts);
        } catch (const ptx::fault& found) {
            report_fault(found.reason);
        }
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
        kernel_of(func);
        require(attr == cudaFuncAttributeMaxDynamicSharedMemorySize, "the stand-in lacks this attribute");
        require(value >= 0 && std::cmp_less_equal(value, settings.shared_bytes_per_multiprocessor),
                "too much shared memory");
        shared_limit_of(func) = static_cast<std::size_t>(value);
    });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, const void* func, int blockSize,
                                                          size_t dynamicSMemSize) {
    return runtime_call([&] {
        kernel_of(func);
        require(blockSize > 0, "the block is empty");
        *numBlocks = occupancy(func, blockSize, dynamicSMemSize);
    });
}
