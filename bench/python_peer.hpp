#pragma once

// A peer in a Python process of its own, which times itself whenever it is its turn.

#include "comparison.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace bench {

/// Arrays travel as .npy files in `folder`. Each request is a number of calls, and its answer their seconds.
class python_peer {
public:
    const std::filesystem::path folder =
        std::filesystem::temp_directory_path() / ("memlet-bench-" + std::to_string(getpid()));

    /// The interpreter that bench/run has prepared, or null.
    static const char* interpreter() { return std::getenv("MEMLET_BENCH_PYTHON"); }

    python_peer() { std::filesystem::create_directory(folder); }
    python_peer(const python_peer&) = delete;
    python_peer& operator=(const python_peer&) = delete;

    ~python_peer() {
        if (channel_ != nullptr) std::fclose(channel_);
        if (process_ != 0) waitpid(process_, nullptr, 0);
        std::error_code ignored;
        std::filesystem::remove_all(folder, ignored);
    }

    /// Returns once the peer has saved its result.
    void start(const char* script, const char* work) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
            throw std::runtime_error("no channel to Python could be made");
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        const char* const words[] = {interpreter(), script, work, folder.c_str(), nullptr};
        const int status =
            posix_spawn(&process_, words[0], &actions, nullptr, const_cast<char* const*>(words), environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        channel_ = fdopen(ends[0], "r");
        if (status != 0) throw std::runtime_error(std::string(words[0]) + " could not be started");
        seconds_for(1);
    }

    double seconds_for(int calls) {
        const std::string request = std::to_string(calls) + "\n";
        char answer[64];
        if (send(fileno(channel_), request.data(), request.size(), MSG_NOSIGNAL) < 0 ||
            std::fgets(answer, sizeof(answer), channel_) == nullptr)
            throw std::runtime_error("the Python peer stopped");
        return std::stod(answer);
    }

private:
    pid_t process_ = 0;
    std::FILE* channel_ = nullptr;
};

} // namespace bench
