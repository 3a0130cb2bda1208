#include "lt_descriptors.hpp"

#include <bit>

using namespace memlet::testing::emulation;

namespace {

constexpr refusal unknown_attribute{cudaErrorInvalidValue, "the stand-in lacks this attribute",
                                    CUBLAS_STATUS_NOT_SUPPORTED};

struct attribute_value {
    const void* data;
    std::size_t bytes;

    template <class T> T as() const {
        require(data != nullptr && bytes == sizeof(T), "the attribute has another size");
        return *static_cast<const T*>(data);
    }
    template <class T> void copy_to(T& field) const { field = as<T>(); }
};

void set(matrices& layout, cublasLtMatrixLayoutAttribute_t attribute, attribute_value value) {
    switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: layout.count = value.as<std::int32_t>(); return;
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return value.copy_to(layout.stride);
    default: throw refusal(unknown_attribute);
    }
}

void set(lt_operation& operation, cublasLtMatmulDescAttributes_t attribute, attribute_value value) {
    switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return value.copy_to(operation.on_a);
    case CUBLASLT_MATMUL_DESC_TRANSB: return value.copy_to(operation.on_b);
    case CUBLASLT_MATMUL_DESC_POINTER_MODE: return value.copy_to(operation.pointer_mode);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return value.copy_to(operation.epilogue);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return value.copy_to(operation.bias);
    default: throw refusal(unknown_attribute);
    }
}

void set(lt_preference& preference, cublasLtMatmulPreferenceAttributes_t attribute, attribute_value value) {
    switch (attribute) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return value.copy_to(preference.workspace_bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return value.copy_to(preference.reduction_schemes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
        require(std::has_single_bit(value.as<std::uint32_t>()), "the alignment is not a power of two");
        return value.copy_to(preference.alignments[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES]);
    default: throw refusal(unknown_attribute);
    }
}

} // namespace

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* matLayout, cudaDataType type, uint64_t rows,
                                          uint64_t cols, int64_t ld) {
    const matrices layout{nullptr, type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(cols), ld};
    return blas_call([&] { handles<matrices>::create(matLayout, layout); });
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout, cublasLtMatrixLayoutAttribute_t attr,
                                                const void* buf, size_t sizeInBytes) {
    return blas_call([&] { set(*handles<matrices>::find(matLayout), attr, {buf, sizeInBytes}); });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
    return blas_call([&] { handles<matrices>::destroy(matLayout); }, call_kind::releasing);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* matmulDesc, cublasComputeType_t computeType,
                                        cudaDataType_t scaleType) {
    return blas_call(
        [&] { handles<lt_operation>::create(matmulDesc, {computeType, scaleType}), ++counts.lt_descriptions; });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc, cublasLtMatmulDescAttributes_t attr,
                                              const void* buf, size_t sizeInBytes) {
    return blas_call([&] { set(*handles<lt_operation>::find(matmulDesc), attr, {buf, sizeInBytes}); });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
    return blas_call([&] { handles<lt_operation>::destroy(matmulDesc); }, call_kind::releasing);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* pref) {
    return blas_call([&] { handles<lt_preference>::create(pref); });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr, const void* buf,
                                                    size_t sizeInBytes) {
    return blas_call([&] { set(*handles<lt_preference>::find(pref), attr, {buf, sizeInBytes}); });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
    return blas_call([&] { handles<lt_preference>::destroy(pref); }, call_kind::releasing);
}
