#pragma once

// Memory between two pages that fault when they are touched. What is never touched takes no room.

#include <cstddef>
#include <cstring>
#include <new>

#include <sys/mman.h>
#include <unistd.h>

namespace memlet::testing {

class guarded_pages {
public:
    explicit guarded_pages(std::size_t least_bytes = 1) : bytes_((least_bytes + page_ - 1) / page_ * page_) {
        if (mapping_ == MAP_FAILED || mprotect(begin<char>(), bytes_, PROT_READ | PROT_WRITE) != 0)
            throw std::bad_alloc();
    }
    guarded_pages(const guarded_pages&) = delete;
    guarded_pages& operator=(const guarded_pages&) = delete;
    ~guarded_pages() { munmap(mapping_, bytes_ + (2 * page_)); }

    template <class T> T* begin() const { return reinterpret_cast<T*>(static_cast<char*>(mapping_) + page_); }
    template <class T> T* end() const { return begin<T>() + (bytes_ / sizeof(T)); }
    void clear() const { std::memset(begin<char>(), 0, bytes_); }

private:
    std::size_t page_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    std::size_t bytes_;
    void* mapping_ = mmap(nullptr, bytes_ + (2 * page_), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
};

} // namespace memlet::testing
