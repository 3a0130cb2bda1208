// nvcc has each source file register its device code and its kernels before `main`, through these functions of the
// runtime.

#include "api.hpp"
#include "launch.hpp"

#include <cstdlib>
#include <list>
#include <optional>

namespace memlet::testing::emulation::ptx {
namespace {

struct source_file {
    std::string_view fat_binary;
    std::optional<module> loaded;
};

struct registered_kernel {
    source_file* file;
    std::string_view name;
};

auto& kernels() { return immortal<std::map<const void*, registered_kernel>>(); }

/// The text lies in the binary as it is, up to a null.
std::string_view ptx_in(std::string_view fat_binary) {
    const std::size_t start = fat_binary.find("\n.version ");
    if (start == fat_binary.npos) throw fault{"the program has no PTX, or it is compressed"};
    return fat_binary.substr(start, fat_binary.find('\0', start) - start);
}

} // namespace

kernel kernel_at(const void* address) {
    const auto found = kernels().find(address);
    if (found == kernels().end()) throw fault{"there is no such kernel"};
    source_file& file = *found->second.file;
    if (!file.loaded) file.loaded.emplace(ptx_in(file.fat_binary));
    return {&*file.loaded, &file.loaded->function_named(found->second.name)};
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

void* __cudaRegisterFatBinary(const void* wrapper) {
    struct header {
        std::uint32_t magic;
        std::uint16_t version, own_bytes;
        std::uint64_t bytes_after;
    };
    struct wrapped {
        std::uint32_t magic, version;
        const header* binary;
    };
    const header* const binary = static_cast<const wrapped*>(wrapper)->binary;
    const std::string_view bytes(reinterpret_cast<const char*>(binary), binary->own_bytes + binary->bytes_after);
    return &immortal<std::list<source_file>>().emplace_back(source_file{bytes, {}});
}

/// It is passed more, which is of no use here.
void __cudaRegisterFunction(void* file, const void* address, const char* /*device_function*/, const char* name) {
    kernels()[address] = {static_cast<source_file*>(file), name};
}

void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterVar() {}
char __cudaInitModule() { return 1; }

// Only a launch by <<<>>> comes to these.
void __cudaPopCallConfiguration() { std::abort(); }
void __cudaGetKernel() { std::abort(); }
void __cudaLaunchKernel() { std::abort(); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // namespace memlet::testing::emulation::ptx
