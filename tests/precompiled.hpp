#pragma once

// Nearly every test reads all of these, so an edit to the library rebuilds them all in any case.

// Tests with flags of their own do not read this file, and so use the headers alone.
#define MEMLET_COMPILED
#include <memlet/memlet.hpp>

#include <Eigen/Core>
#include <boost/hana.hpp>
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>
