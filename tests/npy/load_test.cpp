#include "files.hpp"

#include <memlet/npy.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>

namespace ml = memlet;
using namespace npy_files;

namespace {

/// The one element of a rank-0 file.
template <class T> T load_one(const std::string& descr, const std::string& data) {
    return ml::load_npy<T, 0>(scratch().holding(npy(dictionary(descr, "()"), data)))();
}

/// Why a file of these bytes cannot be loaded.
template <class T = float> std::string refusal(const std::string& bytes) {
    const scratch disk;
    try {
        ml::load_npy<T, 1>(disk.holding(bytes));
    } catch (const ml::error& failure) {
        const std::string prefix = "memlet: cannot load '" + disk.file.string() + "': ";
        const std::string message = failure.what();
        REQUIRE(message.starts_with(prefix));
        return message.substr(prefix.size());
    }
    return "loaded";
}

} // namespace

TEST_CASE("every element type loads in either byte order") {
    for (const char order : {'<', '>'}) {
        const std::string mark(1, order);
        CAPTURE(order);
        CHECK(load_one<bool>("|b1", "\x02"));
        CHECK(load_one<std::int8_t>("|i1", "\xfe") == -2);
        CHECK(load_one<std::uint8_t>(mark + "u1", "\xfe") == 254);
        CHECK(load_one<std::int16_t>(mark + "i2", words(order, 2, {0xfffe})) == -2);
        CHECK(load_one<std::uint16_t>(mark + "u2", words(order, 2, {0xfffe})) == 65534);
        CHECK(load_one<std::int32_t>(mark + "i4", words(order, 4, {0xfffffffe})) == -2);
        CHECK(load_one<std::uint32_t>(mark + "u4", words(order, 4, {0x81020304})) == 0x81020304);
        CHECK(load_one<long long>(mark + "i8", words(order, 8, {0xfffffffffffffffe})) == -2);
        CHECK(load_one<std::uint64_t>(mark + "u8", words(order, 8, {0x8102030405060708})) == 0x8102030405060708);
        CHECK(static_cast<float>(load_one<Eigen::half>(mark + "f2", words(order, 2, {0x3e00}))) == 1.5F);
        CHECK(load_one<float>(mark + "f4", words(order, 4, {0x3fc00000})) == 1.5F);
        CHECK(load_one<double>(mark + "f8", words(order, 8, {0x3ff8000000000000})) == 1.5);
        CHECK(load_one<std::complex<float>>(mark + "c8", words(order, 4, {0x3fc00000, 0xc0000000})) ==
              std::complex<float>(1.5, -2));
        CHECK(load_one<std::complex<double>>(mark + "c16", words(order, 8, {0x3ff8000000000000, 0xc000000000000000})) ==
              std::complex<double>(1.5, -2));
    }
}

TEST_CASE("elements convert where no kind is lost") {
    CHECK(load_one<double>("|b1", "\x01") == 1);
    CHECK(load_one<std::int8_t>("<i8", words('<', 8, {0xffffffffffffff80})) == -128);
    CHECK(load_one<std::complex<float>>("|u1", "\xff") == std::complex<float>(255, 0));
    CHECK(load_one<double>("<f2", words('<', 2, {0xc100})) == -2.5);
    CHECK(load_one<float>("<f8", words('<', 8, {0x3fb999999999999a})) == 0.1F);
    CHECK(static_cast<float>(load_one<Eigen::bfloat16>("<f4", words('<', 4, {0x3fc00000}))) == 1.5F);
    // 1 + 2^-11 + 2^-52 is just above a tie, but would be on it after a detour through the nearest float.
    CHECK(static_cast<float>(load_one<Eigen::half>("<f8", words('<', 8, {0x3ff0020000000001}))) == 1 + 0x1p-10F);
}

TEST_CASE("a lost kind, or an integer that does not fit, is refused") {
    const auto one = [](const std::string& descr, const std::string& data) {
        return npy(dictionary(descr, "(1,)"), data);
    };
    CHECK(refusal<int>(one("<f4", "1234")) == "it holds float32, which cannot become int32 without loss");
    CHECK(refusal(one("<c8", "12345678")) == "it holds complex64, which cannot become float32 without loss");
    CHECK(refusal<bool>(one("|u1", "\x01")) == "it holds uint8, which cannot become bool without loss");
    CHECK(refusal<std::int8_t>(one("|u1", "\x80")) == "it holds 128, which does not fit in int8");
    CHECK(refusal<std::uint64_t>(one("|i1", "\xff")) == "it holds -1, which does not fit in uint64");
    CHECK(refusal<Eigen::half>(one("<i4", words('<', 4, {70000}))) == "it holds 70000, which does not fit in float16");
}

TEST_CASE_FIXTURE(scratch, "both orders give the same tensor, however many buffers they take") {
    // Each element holds its place in the file.
    std::string data;
    for (std::uint64_t k = 0; k < std::uint64_t{7} * 101 * 53; ++k) data += words('<', 4, {k});
    const auto c = ml::load_npy<int, 3>(holding(npy(dictionary("<i4", "(7, 101, 53)"), data)));
    const auto fortran = ml::load_npy<int, 3>(holding(npy(dictionary("<i4", "(7, 101, 53)", "True"), data)));
    REQUIRE(fortran.extent(0) == 7);
    int wrong = 0;
    for (int i = 0; i < 7; ++i)
        for (int j = 0; j < 101; ++j)
            for (int k = 0; k < 53; ++k)
                wrong += int{c(i, j, k) != k + (53 * (j + (101 * i))) || fortran(i, j, k) != i + (7 * (j + (101 * k)))};
    CHECK(wrong == 0);
}

TEST_CASE_FIXTURE(scratch, "an empty array keeps its extents") {
    for (const char* descr : {"<i4", ">i2"}) {
        const auto empty = ml::load_npy<int, 3>(holding(npy(dictionary(descr, "(2, 0, 3)"), "")));
        CHECK(empty.size() == 0);
        CHECK(empty.extent(2) == 3);
    }
}

TEST_CASE_FIXTURE(scratch, "headers load as every version and writer spells them") {
    const std::string data = words('<', 2, {5, 6, 7});
    const std::string files[] = {
        npy(dictionary("<i2", "(3,)"), data, 2),
        npy(dictionary("<i2", "(3,)"), data, 3),
        npy(dictionary("<i2", "(3,)"), data, 1, 16),
        npy(dictionary("<i2", "(3,)"), data, 2, 131072),
        npy(dictionary("<i2", "(3L,)"), data),
        npy(dictionary("<h", "(3)", "True"), data),
        npy(dictionary("int16", "( 3 , )"), data),
        npy(dictionary("=i2", "(3,)") + std::string(3, '\0'), data),
        npy("{'shape':(3,),'descr':'<i2','fortran_order':False}", data, 1, 1),
        npy("{u'descr': u'<i2',\n u'fortran_order': False,\r\n u'shape': (3,)}", data),
        npy(R"({"descr": "<i2", "fortran_order": false, "shape": [3]})", data),
    };
    for (const std::string& bytes : files) {
        CAPTURE(bytes.substr(10, 70));
        const auto loaded = ml::load_npy<int, 1>(holding(bytes));
        REQUIRE(loaded.size() == 3);
        CHECK(loaded(2) == 7);
    }
}

TEST_CASE("a file that holds no numeric array says what it holds") {
    CHECK(refusal("") == "it is empty");
    CHECK(refusal("1,2,3\n4,5,6\n") == "it is not a .npy file");
    CHECK(refusal("PK\x03\x04 and so on").starts_with("it is a zip archive, such as .npz"));
    CHECK(refusal(npy(dictionary("<f4", "(0,)"), "", 4)) == "format version 4.0 is not supported");
    CHECK(refusal(npy(dictionary("|O", "(1,)"), "pickle")) == "it holds Python objects ('|O')");
    CHECK(refusal(npy(dictionary("<U1", "(1,)"), "1234")) == "it holds strings ('<U1')");
    CHECK(refusal(npy(dictionary("<M8[s]", "(0,)"), "")) == "it holds dates or durations ('<M8[s]')");
    CHECK(refusal(npy(dictionary("<f16", "(0,)"), "")) == "it holds an unsupported element type ('<f16')");
    CHECK(refusal(npy("{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (0,), }", "")) ==
          "it holds a structured array");
}

TEST_CASE("sizes are checked against the file before anything is allocated") {
    const auto shaped = [](const std::string& shape) { return refusal(npy(dictionary("<f4", shape), "12345678")); };
    CHECK(shaped("(1, 2)") == "it has rank 2, with shape (1, 2), but rank 1 was asked for");
    CHECK(shaped("(1,)") == "it is oversized: shape (1) of float32 takes 4 bytes, but 8 follow the header");
    CHECK(shaped("(3,)") == "it is truncated: shape (3) of float32 takes 12 bytes, but 8 follow the header");
    CHECK(shaped("(1000000000000000000,)").starts_with("it is truncated"));
    CHECK(shaped("(4611686018427387906,)").ends_with("overflows 64 bits")); // 8 bytes, if the product wrapped
    CHECK(shaped("(99999999999999999999,)") == "an extent overflows 64 bits");
    CHECK(refusal("\x93NUMPY" + words('<', 2, {2}) + words('<', 4, {0xffffffff})) ==
          "its header claims to be 4294967295 bytes long");
}

TEST_CASE("a file cut at any byte is truncated") {
    const std::string whole = npy(dictionary("<f4", "(2,)"), "12345678");
    for (std::size_t size = 1; size < whole.size(); ++size)
        CHECK(refusal(whole.substr(0, size)).starts_with("it is truncated"));
}

TEST_CASE("a malformed dictionary is refused") {
    const std::string headers[] = {
        "",
        "{'descr': '<f4', 'shape': (0,)}",
        "{'descr': '<f4', 'descr': '<f4', 'fortran_order': False, 'shape': (0,)}",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (0,), 'extra': 1}",
        "{'descr': '<f4' 'fortran_order': False, 'shape': (0,)}",
        "{'descr': '<f4",
        dictionary("<f4", "(0,)") + "x",
        dictionary("<f4", "(0,)", "None"),
        dictionary("<f4", "(-1,)"),
        dictionary("<f4", "(1.5,)"),
        dictionary("<f4", "(,)"),
        dictionary("<f4", "0"),
    };
    for (const std::string& header : headers) {
        CAPTURE(header);
        CHECK(refusal(npy(header, "")).starts_with("its header is malformed: "));
    }
}

TEST_CASE_FIXTURE(scratch, "a path that names no file gives the cause") {
    const auto load = [](const auto& path) { ml::load_npy<float, 1>(path); };
    CHECK_THROWS_WITH_AS(load(file), doctest::Contains("array.npy': No such file or directory"), ml::error);
    CHECK_THROWS_WITH_AS(load(folder), doctest::Contains("it is not a regular file"), ml::error);
}
