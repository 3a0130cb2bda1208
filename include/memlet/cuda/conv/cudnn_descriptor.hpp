#pragma once

// cuDNN's statuses and descriptors.

#include <memlet/support/error.hpp>

#include <cudnn_graph.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace memlet::detail::cuda::cudnn {

inline void require(cudnnStatus_t status, const char* attempt) {
    if (status != CUDNN_STATUS_SUCCESS)
        throw error(std::string("cuDNN could not ") + attempt + ": " + cudnnGetErrorString(status));
}

/// Each object of cuDNN is a list of attributes, which can be read once it has been finalised.
class descriptor {
public:
    explicit descriptor(cudnnBackendDescriptorType_t type) {
        cudnnBackendDescriptor_t made = nullptr;
        require(cudnnBackendCreateDescriptor(type, &made), describing);
        own_.reset(made, cudnnBackendDestroyDescriptor);
    }

    cudnnBackendDescriptor_t get() const { return own_.get(); }

    template <class T>
    descriptor& set_all(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T* values,
                        std::int64_t count) {
        require(cudnnBackendSetAttribute(get(), name, type, count, static_cast<const void*>(values)), describing);
        return *this;
    }
    template <class T>
    descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T& value) {
        return set_all(name, type, &value, 1);
    }
    descriptor& set(cudnnBackendAttributeName_t name, std::span<const std::int64_t> values) {
        return set_all(name, CUDNN_TYPE_INT64, values.data(), std::ssize(values));
    }
    descriptor& set(cudnnBackendAttributeName_t name, const descriptor& part) {
        parts_.push_back(part);
        return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.get());
    }

    /// False if cuDNN does not support what it describes.
    bool finalise() const { return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }

    /// Returns how many values there are. Descriptors among them must have been made.
    template <class T>
    std::int64_t read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T* values,
                      std::int64_t room) const {
        std::int64_t count = 0;
        require(cudnnBackendGetAttribute(get(), name, type, room, &count, static_cast<void*>(values)),
                "describe a plan");
        return std::min(count, room);
    }

private:
    static constexpr const char* describing = "take the description of a convolution";

    std::vector<descriptor> parts_; // which it may point to
    std::shared_ptr<void> own_;
};

} // namespace memlet::detail::cuda::cudnn
