#include <cublas_v2.h>
#include <cuda_runtime_api.h>

namespace {

struct error_text {
    cudaError_t error;
    const char* name;
    const char* description;
};

#define MEMLET_ERROR(error, description)                                                                               \
    error_text { error, #error, description }
constexpr error_text error_texts[] = {
    MEMLET_ERROR(cudaSuccess, "no error"),
    MEMLET_ERROR(cudaErrorInvalidValue, "invalid argument"),
    MEMLET_ERROR(cudaErrorMemoryAllocation, "out of memory"),
    MEMLET_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    MEMLET_ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    MEMLET_ERROR(cudaErrorInvalidMemcpyDirection, "invalid copy direction"),
    MEMLET_ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    MEMLET_ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    MEMLET_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    MEMLET_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    MEMLET_ERROR(cudaErrorIllegalState, "not possible in the present state"),
    MEMLET_ERROR(cudaErrorLaunchOutOfResources, "too many resources requested for launch"),
    MEMLET_ERROR(cudaErrorLaunchFailure, "unspecified launch failure"),
    MEMLET_ERROR(cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"),
    MEMLET_ERROR(cudaErrorNotSupported, "operation not supported"),
    MEMLET_ERROR(cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
    MEMLET_ERROR(cudaErrorStreamCaptureInvalidated, "an earlier error ended the capture"),
    MEMLET_ERROR(cudaErrorStreamCaptureImplicit, "the legacy stream would depend on a capturing stream"),
    MEMLET_ERROR(cudaErrorStreamCaptureWrongThread, "another thread began the capture"),
    MEMLET_ERROR(cudaErrorUnknown, "unknown error"),
};
#undef MEMLET_ERROR

error_text text_of(cudaError_t error) {
    for (const error_text& text : error_texts)
        if (text.error == error) return text;
    return {error, "unrecognized error code", "unrecognized error code"};
}

} // namespace

const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).description; }

const char* cublasGetStatusString(cublasStatus_t status) {
    switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "the library was not initialized";
    case CUBLAS_STATUS_INVALID_VALUE: return "an unsupported value or parameter was passed to the function";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "the requested functionality is not supported";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "the function failed to launch on the GPU";
    default: return "an internal operation failed";
    }
}
