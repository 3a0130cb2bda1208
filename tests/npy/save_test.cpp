#include "files.hpp"

#include <memlet/npy.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <complex>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace fs = std::filesystem;
namespace ml = memlet;
using namespace npy_files;

namespace {

constexpr char order = std::endian::native == std::endian::little ? '<' : '>';

std::string expected(const std::string& code, const std::string& shape, const std::string& data) {
    return npy(dictionary(code.ends_with('1') ? "|" + code : order + code, shape), data);
}

std::string saved(const auto& array) {
    const scratch disk;
    ml::save_npy(disk.file, array);
    CHECK(disk.file_count() == 1);
    return disk.contents();
}

/// While it lives, writes past `bytes` fail, as they would on a full disk.
class file_size_limit {
public:
    explicit file_size_limit(rlim_t bytes) : old_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
        getrlimit(RLIMIT_FSIZE, &old_limit_);
        const rlimit limit{.rlim_cur = bytes, .rlim_max = old_limit_.rlim_max};
        setrlimit(RLIMIT_FSIZE, &limit);
    }
    file_size_limit(const file_size_limit&) = delete;
    file_size_limit& operator=(const file_size_limit&) = delete;
    ~file_size_limit() {
        setrlimit(RLIMIT_FSIZE, &old_limit_);
        std::signal(SIGXFSZ, old_handler_);
    }

private:
    void (*old_handler_)(int);
    rlimit old_limit_{};
};

const std::array<char8_t, 2> letters{u8'a', u8'b'};

} // namespace

TEST_CASE("saved bytes are those of the specification") {
    double scalar = 1.5;
    CHECK(saved(ml::view(scalar)) == expected("f8", "()", words(order, 8, {0x3ff8000000000000})));
    CHECK(saved(std::array{true, false}) == expected("b1", "(2,)", words(order, 1, {1, 0})));
    CHECK(saved(std::vector<short>{-2, 3}) == expected("i2", "(2,)", words(order, 2, {0xfffe, 3})));
    CHECK(saved(std::array{Eigen::half(1.5F)}) == expected("f2", "(1,)", words(order, 2, {0x3e00})));
    CHECK(saved(std::array{Eigen::bfloat16(1.5F)}) == expected("f4", "(1,)", words(order, 4, {0x3fc00000})));
    CHECK(saved(std::array{std::complex<float>(1.5, -2)}) ==
          expected("c8", "(1,)", words(order, 4, {0x3fc00000, 0xc0000000})));
    CHECK(saved(ml::tensor<std::uint64_t, 2>(0, 3)) == expected("u8", "(0, 3)", ""));
}

TEST_CASE("any strides are saved in row-major order") {
    Eigen::Matrix<int, 2, 3> columns;
    columns << 1, 2, 3, 4, 5, 6;
    CHECK(saved(columns) == expected("i4", "(2, 3)", words(order, 4, {1, 2, 3, 4, 5, 6})));
    CHECK(saved(columns.row(1)) == expected("i4", "(3,)", words(order, 4, {4, 5, 6})));
    CHECK(saved(ml::view(&columns(0, 2), {2, 3}, {0, -2})) ==
          expected("i4", "(2, 3)", words(order, 4, {3, 2, 1, 3, 2, 1})));
    CHECK(saved(columns.topRows(0)) == expected("i4", "(0, 3)", ""));
}

TEST_CASE_FIXTURE(scratch, "an array larger than the buffer comes back unchanged") {
    const Eigen::MatrixXd matrix = Eigen::MatrixXd::Random(131, 67);
    ml::save_npy(file, matrix);
    const auto loaded = ml::load_npy<double, 2>(file);
    REQUIRE(loaded.extent(0) == 131);
    CHECK((Eigen::Map<const Eigen::MatrixXd>(loaded.data(), 67, 131) == matrix.transpose()));
}

TEST_CASE_FIXTURE(scratch, "a failed save gives its cause and leaves the old file") {
    holding("old contents");
    // The small array fails only when the file is closed.
    for (const int size : {100, 100000}) {
        std::string message;
        try {
            const file_size_limit limit(200);
            ml::save_npy(file, ml::tensor<float, 1>(size));
        } catch (const ml::error& failure) {
            message = failure.what();
        }
        CHECK(message == "memlet: cannot save '" + file.string() + "': File too large");
        CHECK(contents() == "old contents");
        CHECK(file_count() == 1);
    }
    CHECK_THROWS_WITH_AS(ml::save_npy(folder / "no" / "a.npy", letters), doctest::Contains("No such file"), ml::error);
    CHECK_THROWS_WITH_AS(ml::save_npy(folder, letters), doctest::Contains("Is a directory"), ml::error);
}

TEST_CASE_FIXTURE(scratch, "replacing a file keeps its permissions and the links to it") {
    constexpr auto private_file = fs::perms::owner_read | fs::perms::owner_write;
    fs::permissions(holding(std::string(1000, 'x')), private_file);
    fs::create_symlink(file.filename(), folder / "link.npy");
    ml::save_npy(folder / "link.npy", letters);
    CHECK(contents() == expected("u1", "(2,)", "ab"));
    CHECK(fs::is_symlink(folder / "link.npy"));
    CHECK(fs::status(file).permissions() == private_file);
}

TEST_CASE_FIXTURE(scratch, "a pipe is written to, not replaced") {
    REQUIRE(mkfifo(file.c_str(), 0600) == 0);
    const int reader = open(file.c_str(), O_RDONLY | O_NONBLOCK);
    REQUIRE(reader >= 0);
    ml::save_npy(file, letters);
    std::string received(130, ' ');
    CHECK(read(reader, received.data(), received.size()) == 130);
    close(reader);
    CHECK(received == expected("u1", "(2,)", "ab"));
    CHECK(fs::is_fifo(file));
}
