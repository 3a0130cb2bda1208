#pragma once

// The x86 intrinsics that memlet uses. All of <immintrin.h> takes a fifth of the time that one statement compiles in,
// and memlet needs few of its parts.

#include <memlet/support/isa.hpp>

#if defined(__SSE2__) && !defined(__AVX__)
#include <smmintrin.h>
#elif defined(__AVX__) && ((defined(__AVX512F__) && __GNUC__ != 12) || defined(__clang__) || defined(__CUDACC__))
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
#if defined(__AVX512F__)
// Which of these parts needs which differs between releases, hence the test for one above.
#include <avx512fintrin.h>
using __mmask32 = unsigned; // all that the others need of the large <avx512vlintrin.h>
#include <avx512bwintrin.h>
#include <avx512dqintrin.h>
#include <avx512vlbwintrin.h>
#if defined(__AVX512VNNI__)
#include <avx512vnniintrin.h>
#endif
#endif
#pragma pop_macro("_IMMINTRIN_H_INCLUDED")
#endif
