#pragma once

// The SIMD adapter: packs of lanes, their loads and stores, and every scalar operation lane by lane.
//
// Packs that fit a register give the code one would write with intrinsics. Wider ones are right, but GCC keeps
// them in memory: to accumulate floats in double, convert `low_half` and `high_half` instead.

#include <memlet/host/simd/apply.hpp>
#include <memlet/host/simd/interleaved.hpp>
#include <memlet/host/simd/lane_bits.hpp>
#include <memlet/host/simd/memory.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/pieces.hpp>
#include <memlet/host/simd/stream.hpp>
