#pragma once

// Files whose every failure is an `error` that names the file and the cause.

#include <memlet/support/error.hpp>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

namespace memlet::detail {

struct close_file {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using file_handle = std::unique_ptr<std::FILE, close_file>;

inline std::string last_system_error() { return std::generic_category().message(errno); }

[[noreturn]] inline void refuse_to_load(const std::filesystem::path& path, const std::string& cause) {
    throw error("cannot load '" + path.string() + "': " + cause);
}

[[noreturn]] inline void refuse_to_save(const std::filesystem::path& path, const std::string& cause) {
    throw error("cannot save '" + path.string() + "': " + cause);
}

/// Knows its length, so that what a header claims can be checked before memory is set aside for it.
class input_file {
public:
    explicit input_file(std::filesystem::path path) : path_(std::move(path)) {
        std::error_code failure;
        const bool regular = std::filesystem::is_regular_file(path_, failure);
        if (regular) remaining_ = std::filesystem::file_size(path_, failure);
        if (failure) refuse(failure.message());
        if (!regular) refuse("it is not a regular file");
        file_.reset(std::fopen(path_.string().c_str(), "rb"));
        if (!file_) refuse(last_system_error());
    }

    std::uint64_t remaining() const { return remaining_; }
    std::FILE* handle() const { return file_.get(); }

    void read(void* target, std::size_t bytes) {
        if (bytes > remaining_ || (bytes > 0 && std::fread(target, 1, bytes, file_.get()) != bytes))
            refuse(std::ferror(file_.get()) != 0 ? last_system_error() : "it is truncated");
        remaining_ -= bytes;
    }

    [[noreturn]] void refuse(const std::string& cause) const { refuse_to_load(path_, cause); }

private:
    std::filesystem::path path_;
    file_handle file_;
    std::uint64_t remaining_ = 0;
};

/// Writes beside its destination and takes that name only in `commit`, so a failure leaves an older file intact.
class output_file {
public:
    explicit output_file(std::filesystem::path path) : path_(std::move(path)) {
        std::error_code ignored;
        const auto existing = std::filesystem::status(path_, ignored);
        if (existing.type() != std::filesystem::file_type::not_found) {
            // Renaming would get past a read-only file, so ask for the right to write it first.
            file_.reset(std::fopen(path_.string().c_str(), "ab"));
            if (!file_) refuse(last_system_error());
            // A pipe or a device is written as it is: it must not be replaced by a file.
            if (!std::filesystem::is_regular_file(existing)) return;
        }
        destination_ = behind_links(path_);
        open_draft();
        if (std::filesystem::exists(existing)) std::filesystem::permissions(draft_, existing.permissions(), ignored);
    }

    output_file(const output_file&) = delete;
    output_file& operator=(const output_file&) = delete;

    ~output_file() {
        std::error_code ignored;
        if (!draft_.empty()) std::filesystem::remove(draft_, ignored);
    }

    void write(const void* source, std::size_t bytes) {
        if (bytes > 0 && std::fwrite(source, 1, bytes, file_.get()) != bytes) refuse(last_system_error());
    }

    /// A full disk may show only now, when the last buffer is flushed.
    void close() {
        if (file_ && std::fclose(file_.release()) != 0) refuse(last_system_error());
    }

    void commit() {
        close();
        if (draft_.empty()) return;
        std::error_code failure;
        std::filesystem::rename(draft_, destination_, failure);
        if (failure) refuse(failure.message());
        draft_.clear();
    }

private:
    [[noreturn]] void refuse(const std::string& cause) const { refuse_to_save(path_, cause); }

    /// Saving through a symbolic link replaces the file that it names, and keeps the link.
    static std::filesystem::path behind_links(std::filesystem::path path) {
        constexpr int longest_chain = 40;
        for (int links = 0; links < longest_chain; ++links) {
            std::error_code not_a_link;
            const auto target = std::filesystem::read_symlink(path, not_a_link);
            if (not_a_link) break;
            path = path.parent_path() / target;
        }
        return path;
    }

    void open_draft() {
        // Mode "x" fails on a name that is taken, so concurrent saves cannot share a draft.
        for (auto serial = std::chrono::steady_clock::now().time_since_epoch().count();; ++serial) {
            auto draft = destination_.parent_path() / (".memlet-" + std::to_string(serial) + ".tmp");
            file_.reset();
            file_.reset(std::fopen(draft.string().c_str(), "wbx"));
            if (file_) {
                draft_ = std::move(draft);
                return;
            }
            if (errno != EEXIST) refuse(last_system_error());
        }
    }

    std::filesystem::path path_;
    std::filesystem::path destination_;
    std::filesystem::path draft_;
    file_handle file_;
};

} // namespace memlet::detail
