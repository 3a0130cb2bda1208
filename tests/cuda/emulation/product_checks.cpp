#include "product.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

namespace memlet::testing::emulation {
namespace {

bool types_go_together(cublasComputeType_t computed, cudaDataType in, cudaDataType out) {
    const bool are_single = in == out && (in == CUDA_R_32F || in == CUDA_C_32F);
    const bool are_narrow = (in == CUDA_R_16F || in == CUDA_R_16BF) && (out == in || out == CUDA_R_32F);
    switch (computed) {
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC: return are_single || are_narrow;
    case CUBLAS_COMPUTE_32F_FAST_TF32: return are_single;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC: return in == out && (in == CUDA_R_64F || in == CUDA_C_64F);
    default: return false;
    }
}

/// The rows and columns of op(X).
std::pair<std::int64_t, std::int64_t> size_after(cublasOperation_t operation, const matrices& stored) {
    require(operation == CUBLAS_OP_N || operation == CUBLAS_OP_T || operation == CUBLAS_OP_C,
            "the operation is not N, T or C");
    return operation == CUBLAS_OP_N ? std::pair(stored.rows, stored.columns) : std::pair(stored.columns, stored.rows);
}

std::shared_ptr<allocation> require_on_device(const matrices& stored) {
    require(is_aligned(stored.data, size_of(stored.type)), "an operand is not aligned to its elements");
    // In doubles, which cannot overflow and are exact for any size that fits.
    const auto steps = [](std::int64_t count, std::int64_t step) { return double(count - 1) * double(step); };
    const double elements = steps(stored.count, stored.stride) + steps(stored.columns, stored.leading) + stored.rows;
    return require_device_range(stored.data, static_cast<std::size_t>(std::min(elements, 1e17)) * size_of(stored.type));
}

struct byte_range {
    std::uintptr_t begin, end;
    bool is_written;
};

byte_range range_of(const void* begin, std::size_t bytes, bool is_written) {
    const auto address = reinterpret_cast<std::uintptr_t>(begin);
    return {address, address + bytes, is_written};
}

/// Column by column, because operands may interleave without overlapping.
void add_columns(std::vector<byte_range>& ranges, const matrices& stored, bool is_written) {
    for (std::int64_t matrix = 0; matrix < stored.count; ++matrix)
        for (std::int64_t column = 0; column < stored.columns; ++column)
            ranges.push_back(range_of(stored.at(matrix, 0, column), stored.rows * size_of(stored.type), is_written));
}

void require_no_overlap(const product& given, const std::vector<matrices>& inputs) {
    std::vector<byte_range> ranges;
    add_columns(ranges, given.d, true);
    for (const matrices& input : inputs) add_columns(ranges, input, false);
    if (given.workspace_bytes > 0) ranges.push_back(range_of(given.workspace, given.workspace_bytes, true));
    std::ranges::sort(ranges, {}, &byte_range::begin);
    std::uintptr_t end_of_any = 0;
    std::uintptr_t end_of_written = 0;
    for (const byte_range& next : ranges) {
        require(next.begin >= (next.is_written ? end_of_any : end_of_written),
                "the result or the workspace overlaps itself or an operand");
        end_of_any = std::max(end_of_any, next.end);
        if (next.is_written) end_of_written = next.end;
    }
}

number host_factor(const product& given, const void* factor) {
    require(factor != nullptr && !is_device_memory(factor), "in host pointer mode, a factor is not in host memory");
    return load(given.scale_type(), factor);
}

/// Only its two ends, since it is large.
void scribble_on_workspace(const product& given) {
    if (given.workspace_bytes == 0) return;
    const std::size_t bytes = std::min<std::size_t>(given.workspace_bytes, 64 << 10);
    std::memset(given.workspace, 0xFF, bytes);
    std::memset(static_cast<std::byte*>(given.workspace) + given.workspace_bytes - bytes, 0xFF, bytes);
}

} // namespace

void check_description(const product& given) {
    const matrices& d = given.d;
    for (const matrices& stored : {given.a, given.b, given.c, d}) {
        require(stored.rows >= 0 && stored.columns >= 0 && stored.count >= 0, "a size is negative");
        require(stored.leading >= std::max<std::int64_t>(stored.rows, 1), "a leading dimension is less than the rows");
        require(stored.count == d.count, "the batch counts differ");
        require(stored.count <= 1 || stored.stride >= 0, "cuBLAS promises nothing for a negative batch stride");
    }
    require(d.count <= 1 || d.stride > 0, "the results have a batch stride of 0");
    require(size_after(given.on_a, given.a) == std::pair(d.rows, given.terms()) &&
                size_after(given.on_b, given.b) == std::pair(given.terms(), d.columns) && given.c.rows == d.rows &&
                given.c.columns == d.columns,
            "the sizes do not match");
    require(given.a.type == given.b.type && given.c.type == d.type &&
                types_go_together(given.computed, given.a.type, d.type),
            "the types do not go together", CUBLAS_STATUS_NOT_SUPPORTED);
    require(!is_complex(d.type) || !(given.has_bias || given.has_relu), "complex types take no epilogue",
            CUBLAS_STATUS_NOT_SUPPORTED);
}

void submit_product(stream& queue, const product& given) {
    check_description(given);
    if (given.d.rows == 0 || given.d.columns == 0 || given.d.count == 0) return;
    require(given.terms() > 0, "cuBLAS promises nothing for a product with no terms");

    std::vector<matrices> inputs{given.a, given.b};
    if (given.has_bias) inputs.push_back(given.bias_vector());
    number alpha;
    number beta;
    if (given.factors_are_on_device) {
        for (const void* factor : {given.alpha, given.beta}) inputs.push_back({factor, given.scale_type(), 1, 1, 1});
    } else {
        alpha = host_factor(given, given.alpha);
        beta = host_factor(given, given.beta);
    }
    if (given.c.data == given.d.data)
        require(given.c == given.d, "C and D share their memory but not their layout");
    else if (given.factors_are_on_device || beta != 0.0)
        inputs.push_back(given.c);

    work job{[=] {
        scribble_on_workspace(given);
        if (given.factors_are_on_device)
            compute(given, load(given.scale_type(), given.alpha), load(given.scale_type(), given.beta));
        else
            compute(given, alpha, beta);
    }};
    job.operands.emplace_back(require_on_device(given.d));
    for (const matrices& input : inputs) job.operands.emplace_back(require_on_device(input));
    if (given.workspace_bytes > 0) {
        require(is_aligned(given.workspace, 256), "the workspace is not aligned to 256 bytes");
        job.operands.emplace_back(require_device_range(given.workspace, given.workspace_bytes));
    }
    require_no_overlap(given, inputs);
    submit(queue, std::move(job));
    counts.last_compute_type = given.computed;
}

} // namespace memlet::testing::emulation
