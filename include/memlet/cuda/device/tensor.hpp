#pragma once

// Arrays that own device memory, and pinned host memory.

#include <memlet/cuda/device/context.hpp>
#include <memlet/cuda/device/view.hpp>
#include <memlet/data/adapt.hpp>
#include <memlet/data/cursor.hpp>
#include <memlet/data/tensor.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail::cuda {

/// Row-major elements, on a device or pinned on the host. A move leaves every extent 0.
template <class T, std::size_t Rank, bool IsPinned> class owned_elements {
    static_assert(Rank <= max_rank, "an array has at most 12 axes");

public:
    using element_type = T;
    static constexpr std::size_t rank = Rank;

    owned_elements(owned_elements&& other) noexcept
        : memory_(std::move(other.memory_)), extents_(std::exchange(other.extents_, {})) {}

    owned_elements& operator=(owned_elements&& other) noexcept {
        memory_ = std::move(other.memory_);
        extents_ = std::exchange(other.extents_, {});
        return *this;
    }

    T* data() { return lent_elements(); }
    const T* data() const { return lent_elements(); }

    std::int64_t extent(std::size_t axis) const { return extents_[axis]; }
    std::int64_t stride(std::size_t axis) const { return row_major_strides(extents_)[axis]; }
    std::int64_t size() const { return checked_size(extents_, sizeof(T)); }

protected:
    /// `allocate` takes the device and a number of bytes.
    template <class Allocate>
    owned_elements(const per_axis<Rank>& extents, const Allocate& allocate) : memory_(nullptr, {}), extents_(extents) {
        if (size() == 0) return;
        const beside_captures relaxed;
        device& gpu = device::current();
        memory_ = {allocate(gpu, bytes()), {&gpu, static_cast<std::int64_t>(bytes())}};
    }

    int ordinal() const { return memory_ ? memory_.get_deleter().gpu->ordinal : current_ordinal(); }

    /// For memlet's own work, whose streams the device knows.
    T* elements() const { return static_cast<T*>(memory_.get()); }

    ~owned_elements() = default;

    std::size_t bytes() const { return static_cast<std::size_t>(size()) * sizeof(T); }
    const per_axis<Rank>& extents() const { return extents_; }

    /// Checked, since one of rank 0 has no extent that could say it has been moved from.
    template <class Element> array_view<Element, Rank> view_over(Element* elements) const {
        return {elements, extents_, row_major_strides(extents_)};
    }

private:
    struct release {
        device* gpu = nullptr;
        std::int64_t bytes = 0;
        mutable bool is_lent = false; // so work on any stream may use it

        void operator()(void* memory) const noexcept {
            if constexpr (IsPinned)
                gpu->free_pinned_when_idle(memory);
            else
                is_lent ? gpu->free_when_idle(memory) : gpu->free_after_marks(memory, bytes);
        }
    };

    T* lent_elements() const {
        if constexpr (!IsPinned) std::atomic_ref(memory_.get_deleter().is_lent).store(true, std::memory_order_relaxed);
        return elements();
    }

    std::unique_ptr<void, release> memory_;
    per_axis<Rank> extents_;
};

} // namespace detail::cuda

namespace cuda {

/// Owns its elements, on the device that was current when it was made: row-major and zeroed. It can be moved, but not
/// copied. Its memory outlasts the work that is queued. Once its address has been taken, destroying it waits for that.
template <detail::number T, std::size_t Rank> class tensor : public detail::cuda::owned_elements<T, Rank, false> {
    using base = detail::cuda::owned_elements<T, Rank, false>;

public:
    tensor() : tensor(detail::per_axis<Rank>{}) {}

    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank && Rank > 0)
    explicit tensor(Integers... extents) : tensor(detail::per_axis<Rank>{static_cast<std::int64_t>(extents)...}) {}

    explicit tensor(const std::array<std::int64_t, Rank>& extents) : base(extents, allocate) {
        if (this->size() > 0)
            finish(cudaMemsetAsync(this->elements(), 0, this->bytes(), nullptr), "clear device memory");
    }

    /// A copy of any array on the host with this element type and rank.
    template <detail::array_like X>
        requires(detail::dtype_of<typename detail::view_of<const X>::element_type> == detail::dtype_of<T> &&
                 detail::view_of<const X>::rank == Rank)
    explicit tensor(const X& source)
        : base(detail::for_each_axis<Rank>([&](std::size_t axis) { return detail::as_view(source).extent(axis); }),
               allocate) {
        using element = const typename detail::view_of<const X>::element_type;
        const memlet::array_view<element, Rank, layout::strided> elements = detail::as_view(source);
        if (this->size() == 0) return;
        if (detail::is_packed_row_major(elements)) {
            upload(elements.data());
            return;
        }
        memlet::tensor<T, Rank> packed(detail::uninitialised{}, this->extents());
        detail::row_major_cursor<element, Rank> cursor(elements);
        for (T& each : packed) each = cursor.next();
        upload(packed.data());
    }

    /// For a kernel that is about to write every element.
    tensor(detail::cuda::context& call, const std::array<std::int64_t, Rank>& extents)
        : base(extents, [&](detail::cuda::device& /*gpu*/, std::size_t bytes) {
              return call.allocate_lasting(static_cast<std::int64_t>(bytes));
          }) {}

    /// Waits for all streams of its device, and throws if a kernel on any has met bad data.
    memlet::tensor<T, Rank> to_host() const {
        memlet::tensor<T, Rank> copy(detail::uninitialised{}, this->extents());
        const detail::cuda::device_scope there(this->ordinal());
        detail::cuda::device::current().wait_for_all();
        if (this->size() > 0)
            finish(cudaMemcpyAsync(copy.data(), this->view_over(this->elements()).data(), this->bytes(),
                                   cudaMemcpyDeviceToHost, nullptr),
                   "copy from the device");
        return copy;
    }

private:
    friend array_view<T, Rank> device_view(tensor& array) {
        return {detail::trusted{}, array.view_over(array.elements())};
    }
    friend array_view<const T, Rank> device_view(const tensor& array) {
        return {detail::trusted{}, array.template view_over<const T>(array.elements())};
    }

    static void* allocate(const detail::cuda::device& gpu, std::size_t bytes) {
        return gpu.allocate_by("allocate a tensor on the device",
                               [&](void** memory) { return cudaMalloc(memory, bytes); });
    }

    /// Other streams need not wait for the default one.
    static void finish(cudaError_t status, const char* attempt) {
        const detail::cuda::beside_captures relaxed;
        detail::cuda::require(status, attempt);
        detail::cuda::require(cudaStreamSynchronize(nullptr), attempt);
    }

    void upload(const void* source) {
        const detail::cuda::beside_captures relaxed;
        finish(cudaMemcpyAsync(this->elements(), source, this->bytes(), cudaMemcpyDefault, nullptr),
               "copy to the device");
    }
};

template <detail::array_like X>
tensor(const X&)
    -> tensor<std::remove_const_t<typename detail::view_of<const X>::element_type>, detail::view_of<const X>::rank>;

/// Like `ml::tensor`, in host memory that a stream can copy without making the host wait. It can be moved, but not
/// copied.
template <detail::number T, std::size_t Rank> class pinned_tensor : public detail::cuda::owned_elements<T, Rank, true> {
    using base = detail::cuda::owned_elements<T, Rank, true>;
    friend struct detail::adapter<pinned_tensor>;

public:
    pinned_tensor() : pinned_tensor(detail::per_axis<Rank>{}) {}

    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank && Rank > 0)
    explicit pinned_tensor(Integers... extents)
        : pinned_tensor(detail::per_axis<Rank>{static_cast<std::int64_t>(extents)...}) {}

    explicit pinned_tensor(const std::array<std::int64_t, Rank>& extents) : base(extents, allocate) {
        std::fill(begin(), end(), T(0));
    }

    T* begin() { return this->data(); }
    T* end() { return this->data() + this->size(); }
    const T* begin() const { return this->data(); }
    const T* end() const { return this->data() + this->size(); }

    /// One element, with no bounds check.
    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank)
    T& operator()(Integers... position) {
        return this->view_over(this->data())(position...);
    }

    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank)
    const T& operator()(Integers... position) const {
        return this->view_over(this->data())(position...);
    }

private:
    static void* allocate(const detail::cuda::device& /*gpu*/, std::size_t bytes) {
        void* memory = nullptr;
        detail::cuda::require(cudaMallocHost(&memory, bytes), "allocate pinned host memory");
        return memory;
    }
};

} // namespace cuda

namespace detail {

template <class T, std::size_t Rank> inline constexpr bool owns_device_elements<memlet::cuda::tensor<T, Rank>> = true;

template <class T, std::size_t Rank> struct adapter<memlet::cuda::pinned_tensor<T, Rank>> {
    static constexpr bool owning = true;

    static auto view(auto& x) { return x.view_over(x.data()); }
};

} // namespace detail
} // namespace memlet::inline MEMLET_ISA
