#pragma once

#include "api.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

namespace memlet::testing::emulation {

/// The live objects of one type. A handle is reused as soon as it is free, as a real one may be.
template <class Object> class handles {
public:
    template <class Handle> static void create(Handle* result, Object object = {}) {
        require(result != nullptr, "there is nowhere to put the handle");
        std::uintptr_t number = spacing;
        while (all().contains(number)) number += spacing;
        all().emplace(number, std::make_shared<Object>(std::move(object)));
        *result = reinterpret_cast<Handle>(number); // NOLINT(performance-no-int-to-ptr)
    }

    static const std::shared_ptr<Object>& find(const void* handle) {
        const auto found = all().find(reinterpret_cast<std::uintptr_t>(handle));
        if (found == all().end())
            throw refusal{cudaErrorInvalidResourceHandle, "the handle is not live", CUBLAS_STATUS_NOT_INITIALIZED};
        return found->second;
    }

    static void destroy(const void* handle) {
        find(handle);
        all().erase(reinterpret_cast<std::uintptr_t>(handle));
    }

private:
    static constexpr std::uintptr_t spacing = 16;
    static auto& all() { return immortal<std::map<std::uintptr_t, std::shared_ptr<Object>>>(); }
};

} // namespace memlet::testing::emulation
