#pragma once

// A derivative that a program asks for, in terms of its arrays.

#include <memlet/support/containers.hpp>

namespace memlet::detail {

/// Each array is a local that one map defines. The nodes between the inputs and the derivatives compute the outputs,
/// and the derivatives hold zeros until they are differentiated.
struct derivative {
    bool is_forward = false;
    bool is_nested = false; // it is differentiated in its turn
    list<int> inputs{}, outputs{};
    list<int> seeds{};       // a tangent for each input if it `is_forward`, else a cotangent for each output
    list<int> derivatives{}; // the other way round
};

} // namespace memlet::detail
