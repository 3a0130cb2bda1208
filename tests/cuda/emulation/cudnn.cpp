// cuDNN's graph interface, for one convolution in two dimensions or three. Its heuristics name an engine that rounds
// its operands ahead of a plain one.

#include "handles.hpp"
#include "product.hpp"
#include "stream.hpp"

#include <cudnn_graph.h>

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace memlet::testing::emulation;

namespace {

using numbers = std::vector<std::int64_t>;

struct library {
    cudaStream_t stream = nullptr;
};

/// Numbers, enumerators, addresses and handles alike are kept as their bits.
struct description {
    std::map<cudnnBackendAttributeName_t, numbers> attributes = {};
    bool is_final = false;
    bool is_on_tensor_cores = false;

    const numbers& all(cudnnBackendAttributeName_t name) const {
        require(attributes.contains(name), "an attribute is missing");
        return attributes.at(name);
    }
    const description& part(cudnnBackendAttributeName_t name) const {
        return *handles<description>::find(reinterpret_cast<void*>(all(name)[0])); // NOLINT(performance-no-int-to-ptr)
    }
};

cudnnStatus_t cudnn_call(const std::function<void()>& body, call_kind kind = call_kind::ordinary,
                         std::source_location caller = std::source_location::current()) {
    return blas_call(body, kind, caller) == CUBLAS_STATUS_SUCCESS ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

struct array {
    numbers extents, strides;
    cudaDataType type;
    std::byte* data;

    array(const description& tensor, const description& pack)
        : extents(tensor.all(CUDNN_ATTR_TENSOR_DIMENSIONS)), strides(tensor.all(CUDNN_ATTR_TENSOR_STRIDES)),
          type(tensor.all(CUDNN_ATTR_TENSOR_DATA_TYPE)[0] == CUDNN_DATA_FLOAT ? CUDA_R_32F : CUDA_R_64F) {
        const numbers& ids = pack.all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
        const auto place = std::ranges::find(ids, tensor.all(CUDNN_ATTR_TENSOR_UNIQUE_ID)[0]) - ids.begin();
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        data = reinterpret_cast<std::byte*>(pack.all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(place));
        require(is_aligned(data, tensor.all(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)[0]),
                "an array is less aligned than was said");
        numbers last = extents;
        for (std::int64_t& each : last) --each;
        require_device_range(data, at(last) - data + size_of(type));
    }

    std::byte* at(const numbers& position) const {
        return data +
               (std::inner_product(position.begin(), position.end(), strides.begin(), std::int64_t{0}) * size_of(type));
    }
};

/// To the next position in row-major order, among those that share the axes before `first`.
bool advance(numbers& position, const numbers& extents, std::size_t first) {
    for (std::size_t axis = position.size(); axis-- > first; position[axis] = 0)
        if (++position[axis] < extents[axis]) return true;
    return false;
}

struct convolution {
    array x, w, y;
    numbers stride, dilation, pad;

    double result_at(const numbers& output) const {
        const std::int64_t group = output[1] / (w.extents[0] / (x.extents[1] / w.extents[1]));
        numbers tap(output.size()), source = output;
        tap[0] = output[1];
        double sum = 0;
        do {
            source[1] = (group * w.extents[1]) + tap[1];
            bool is_inside = true;
            for (std::size_t axis = 2; axis < output.size(); ++axis) {
                source[axis] = (output[axis] * stride[axis - 2]) + (tap[axis] * dilation[axis - 2]) - pad[axis - 2];
                is_inside = is_inside && source[axis] >= 0 && source[axis] < x.extents[axis];
            }
            sum += (is_inside ? load(x.type, x.at(source)).real() : 0) * load(w.type, w.at(tap)).real();
        } while (advance(tap, w.extents, 1));
        return sum;
    }

    void operator()() const {
        numbers output(y.extents.size());
        do {
            const double sum = result_at(output);
            const auto rounded = static_cast<float>(sum);
            std::memcpy(y.at(output), y.type == CUDA_R_32F ? static_cast<const void*>(&rounded) : &sum,
                        size_of(y.type));
        } while (advance(output, y.extents, 0));
    }
};

} // namespace

const char* cudnnGetErrorString(cudnnStatus_t /*status*/) { return "the stand-in has refused"; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
    return cudnn_call([&] { handles<library>::create(handle); });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
    return cudnn_call([&] { handles<library>::find(handle)->stream = streamId; });
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t /*descriptorType*/,
                                           cudnnBackendDescriptor_t* descriptor) {
    return cudnn_call([&] { handles<description>::create(descriptor); });
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    return cudnn_call([&] { handles<description>::destroy(descriptor); }, call_kind::releasing);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType, int64_t elementCount,
                                       const void* arrayOfElements) {
    return cudnn_call([&] {
        description& own = *handles<description>::find(descriptor);
        require(!own.is_final, "the descriptor is final");
        const bool is_narrow = attributeType == CUDNN_TYPE_DATA_TYPE || attributeType == CUDNN_TYPE_CONVOLUTION_MODE ||
                               attributeType == CUDNN_TYPE_HEUR_MODE || attributeType == CUDNN_TYPE_FLOAT;
        numbers& values = own.attributes[attributeName] = numbers(elementCount);
        std::memcpy(values.data(), arrayOfElements, is_narrow ? 4 : 8 * elementCount);
    });
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    return cudnn_call([&] { handles<description>::find(descriptor)->is_final = true; });
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t /*attributeType*/, int64_t requestedElementCount,
                                       int64_t* elementCount, void* arrayOfElements) {
    return cudnn_call([&] {
        const description& own = *handles<description>::find(descriptor);
        require(own.is_final && requestedElementCount >= 1, "the descriptor cannot be read");
        const auto given = [&](int n) -> description& {
            return *handles<description>::find(static_cast<void**>(arrayOfElements)[n]);
        };
        *elementCount = 1;
        if (attributeName == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
            *elementCount = std::min<std::int64_t>(requestedElementCount, 2);
            for (int n = 0; n < *elementCount; ++n) given(n) = {own.attributes, true, n == 0};
        } else if (attributeName == CUDNN_ATTR_ENGINECFG_ENGINE) {
            given(0) = own;
        } else if (attributeName == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
            *static_cast<cudnnBackendNumericalNote_t*>(arrayOfElements) = CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
            *elementCount = own.is_on_tensor_cores ? 1 : 0;
        } else {
            require(attributeName == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, "the stand-in lacks this attribute");
            *static_cast<std::int64_t*>(arrayOfElements) = 1024;
        }
    });
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    return cudnn_call([&] {
        require(!settings.cudnn_declines, "cuDNN was made to decline");
        const description& pack = *handles<description>::find(variantPack);
        const description& engine =
            handles<description>::find(executionPlan)->part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
        const description& operation =
            engine.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH).part(CUDNN_ATTR_OPERATIONGRAPH_OPS);
        const description& windows = operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
        const convolution job{{operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X), pack},
                              {operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W), pack},
                              {operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y), pack},
                              windows.all(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                              windows.all(CUDNN_ATTR_CONVOLUTION_DILATIONS),
                              windows.all(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS)};
        for (std::size_t axis = 0; axis < job.stride.size(); ++axis) {
            const std::int64_t padded =
                job.x.extents[axis + 2] + job.pad[axis] + windows.all(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS)[axis];
            const std::int64_t span = ((job.w.extents[axis + 2] - 1) * job.dilation[axis]) + 1;
            require(job.y.extents[axis + 2] == ((padded - span) / job.stride[axis]) + 1, "the sizes do not match");
        }
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        require_device_range(reinterpret_cast<void*>(pack.all(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)[0]), 1024);
        submit(stream_of(handles<library>::find(handle)->stream), {job});
        ++counts.cudnn_convolutions;
        counts.last_compute_type = engine.is_on_tensor_cores ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    });
}
