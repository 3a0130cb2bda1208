// Loads what compare.py has saved, and saves it again.
//
//   copy_safetensors IN OUT [MAX_SHARD_BYTES]

#include <memlet/safetensors.hpp>

#include <Eigen/Core>

#include <complex>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace {

template <class T> using samples = std::tuple<memlet::tensor<T, 0>, memlet::tensor<T, 1>, memlet::tensor<T, 3>>;
template <class... T> using samples_of = std::tuple<samples<T>...>;

struct contents {
    samples_of<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t,
               std::uint64_t, Eigen::half, Eigen::bfloat16, float, double, std::complex<float>>
        same;
    std::vector<memlet::tensor<double, 1>> widened;
    std::vector<memlet::tensor<Eigen::bfloat16, 1>> narrowed;
};

} // namespace

MEMLET_STRUCT(contents, same, widened, narrowed);

int main(int argc, char** argv) {
    try {
        if (argc != 3 && argc != 4) throw std::invalid_argument("name the file to read and the one to write");
        const memlet::safetensors file(argv[1]);
        contents all;
        file.load("", all);
        if (argc == 4)
            memlet::save_sharded_safetensors(argv[2], all, std::stoll(argv[3]), file.metadata());
        else
            memlet::save_safetensors(argv[2], all, file.metadata());
        return 0;
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "%s\n", failure.what());
        return 1;
    }
}
