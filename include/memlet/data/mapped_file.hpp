#pragma once

// A whole file in memory, read-only. The system reads each page when it is first used.

#include <memlet/data/files.hpp>

#include <sys/mman.h>

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string_view>
#include <utility>

namespace memlet::detail {

class mapped_file {
public:
    explicit mapped_file(std::filesystem::path path) : path_(std::move(path)) {
        const input_file file(path_);
        size_ = file.remaining();
        if (size_ == 0) return;
        start_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, fileno(file.handle()), 0);
        if (start_ == MAP_FAILED) file.refuse(last_system_error());
    }

    mapped_file(const mapped_file&) = delete;
    mapped_file& operator=(const mapped_file&) = delete;

    ~mapped_file() {
        if (size_ != 0) ::munmap(start_, size_);
    }

    const std::filesystem::path& path() const { return path_; }
    std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

private:
    std::filesystem::path path_;
    void* start_ = nullptr;
    std::size_t size_ = 0;
};

} // namespace memlet::detail
