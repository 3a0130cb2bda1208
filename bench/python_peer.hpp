#pragma once

// A peer in a Python process of its own, which times itself whenever it is its turn. python/peer.py is the other end.

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bench {

/// Where arrays travel to and from Python, as .npy files.
class exchange_folder {
public:
    exchange_folder() {
        std::string pattern = std::filesystem::temp_directory_path() / "memlet-bench-XXXXXX";
        if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("no temporary folder could be made");
        path_ = pattern;
    }
    exchange_folder(const exchange_folder&) = delete;
    exchange_folder& operator=(const exchange_folder&) = delete;

    ~exchange_folder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path argument(std::size_t at) const { return path_ / ("argument" + std::to_string(at) + ".npy"); }
    /// Flat, and with the parts of complex numbers side by side.
    std::filesystem::path result(std::size_t at) const { return path_ / ("result" + std::to_string(at) + ".npy"); }

private:
    std::filesystem::path path_;
};

/// The positions of the arguments that a kernel writes.
struct written_arguments {
    std::vector<std::size_t> updated = {}; // read too, and so restored before each call
    std::vector<std::size_t> overwritten = {};
};

/// Starts at the first request, and again after a crash. A request that fails throws `std::runtime_error`.
class python_peer {
public:
    /// The interpreter that bench/run has prepared, or null.
    static const char* interpreter() { return std::getenv("MEMLET_BENCH_PYTHON"); }

    /// Whether there is an interpreter, and MEMLET_BENCH_PEERS, if set, names the library.
    static bool is_wanted(const char* library) {
        const char* const chosen = std::getenv("MEMLET_BENCH_PEERS");
        return interpreter() != nullptr && (chosen == nullptr || std::strstr(chosen, library) != nullptr);
    }

    explicit python_peer(std::string library) : library_(std::move(library)) {}
    python_peer(const python_peer&) = delete;
    python_peer& operator=(const python_peer&) = delete;
    ~python_peer() { stop(); }

    /// Runs the kernel once on the folder's arguments. Its results there are what it returned, then what it updated,
    /// then what it overwrote. False if the library has no such kernel.
    bool load(const std::string& kernel, const exchange_folder& folder, const written_arguments& written) {
        return ask("load\t" + kernel + "\t" + listed(written.updated) + "\t" + listed(written.overwritten) + "\t" +
                   folder.path().string()) == "ready\n";
    }

    /// The median time of the calls that fit into `seconds`, or of one call.
    double time_turn(double seconds) { return std::stod(ask("time\t" + std::to_string(seconds))); }

private:
    static std::string listed(const std::vector<std::size_t>& positions) {
        std::string text;
        for (const std::size_t position : positions) text += std::to_string(position) + " ";
        return text;
    }

    std::string ask(std::string request) {
        if (channel_ == nullptr) start();
        request += '\n';
        char answer[64];
        if (send(fileno(channel_), request.data(), request.size(), MSG_NOSIGNAL) < 0 ||
            std::fgets(answer, sizeof(answer), channel_) == nullptr) {
            stop();
            throw std::runtime_error("the Python peer " + library_ + " stopped");
        }
        return answer;
    }

    void start() {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
            throw std::runtime_error("no channel to Python could be made");
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        // The program may have been built on another machine.
        const char* const folder = std::getenv("MEMLET_BENCH_DIR");
        const std::string script = std::string(folder != nullptr ? folder : MEMLET_BENCH_DIR) + "/python/peer.py";
        const char* const words[] = {interpreter(), script.c_str(), library_.c_str(), MEMLET_BENCH_CACHE_DIR, nullptr};
        const int status =
            posix_spawnp(&process_, words[0], &actions, nullptr, const_cast<char* const*>(words), environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        if (status != 0) {
            close(ends[0]);
            throw std::runtime_error(std::string(words[0]) + " could not be started");
        }
        channel_ = fdopen(ends[0], "r");
    }

    void stop() {
        if (channel_ == nullptr) return;
        std::fclose(std::exchange(channel_, nullptr));
        waitpid(process_, nullptr, 0);
    }

    std::string library_;
    pid_t process_ = 0;
    std::FILE* channel_ = nullptr;
};

} // namespace bench
