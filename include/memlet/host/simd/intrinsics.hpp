#pragma once

// The x86 intrinsics that memlet uses. All of <immintrin.h> takes a fifth of the time that one statement compiles in,
// and nearly all of it is AVX-512.

#include <memlet/support/isa.hpp>

#if defined(__SSE2__) && !defined(__AVX__)
#include <smmintrin.h>
#elif defined(__AVX__) && (defined(__AVX512F__) || defined(__clang__) || defined(__CUDACC__))
#include <immintrin.h>
#elif defined(__AVX__)
#include <smmintrin.h>
// GCC's parts ask for this macro. Each has a guard of its own, so the whole header can still follow.
#pragma push_macro("_IMMINTRIN_H_INCLUDED")
#define _IMMINTRIN_H_INCLUDED
#include <avxintrin.h>

#include <avx2intrin.h>
#include <f16cintrin.h>
#include <fmaintrin.h>
#if defined(__AVXVNNI__)
#include <avxvnniintrin.h>
#endif
#pragma pop_macro("_IMMINTRIN_H_INCLUDED")
#endif
