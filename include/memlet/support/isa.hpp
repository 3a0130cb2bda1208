#pragma once

// The linker keeps one copy of each inline function, whichever instructions it was compiled to. So the library stands
// in `inline namespace MEMLET_ISA`, whose name tells apart files that were built with different flags. Every header
// must come to this one before it opens a namespace.

#if defined(__AVX512F__) && defined(__AVX512VL__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
#define MEMLET_HAS_AVX512 1
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define MEMLET_HAS_NEON 1
#endif

// Define it as 0, 16, 32 or 64 to override the choice; 0 gives a scalar build.
#if !defined(MEMLET_VECTOR_BYTES)
#if defined(MEMLET_HAS_AVX512)
#define MEMLET_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define MEMLET_VECTOR_BYTES 32
#elif defined(__SSE2__) || defined(MEMLET_HAS_NEON)
#define MEMLET_VECTOR_BYTES 16
#else
#define MEMLET_VECTOR_BYTES 0
#endif
#endif

// 1 for a macro that is defined as 1, else 0.
#define MEMLET_ISA_BIT(value) MEMLET_ISA_SECOND_OF(MEMLET_ISA_COMMA_IF_##value 1, 0, )
#define MEMLET_ISA_COMMA_IF_1 ,
#define MEMLET_ISA_SECOND_OF(...) MEMLET_ISA_SECOND(__VA_ARGS__)
#define MEMLET_ISA_SECOND(first, second, ...) second

#define MEMLET_ISA_JOIN(...) MEMLET_ISA_JOINED(__VA_ARGS__)
#define MEMLET_ISA_JOINED(a, b, c, d, e) a##b##c##d##e

// Four such macros as one hexadecimal digit, since the name appears in compilers' messages.
#define MEMLET_ISA_DIGIT(a, b, c, d)                                                                                   \
    MEMLET_ISA_JOIN(MEMLET_ISA_, MEMLET_ISA_BIT(a), MEMLET_ISA_BIT(b), MEMLET_ISA_BIT(c), MEMLET_ISA_BIT(d))
#define MEMLET_ISA_0000 0
#define MEMLET_ISA_0001 1
#define MEMLET_ISA_0010 2
#define MEMLET_ISA_0011 3
#define MEMLET_ISA_0100 4
#define MEMLET_ISA_0101 5
#define MEMLET_ISA_0110 6
#define MEMLET_ISA_0111 7
#define MEMLET_ISA_1000 8
#define MEMLET_ISA_1001 9
#define MEMLET_ISA_1010 a
#define MEMLET_ISA_1011 b
#define MEMLET_ISA_1100 c
#define MEMLET_ISA_1101 d
#define MEMLET_ISA_1110 e
#define MEMLET_ISA_1111 f

#if defined(_OPENMP)
#define MEMLET_HAS_OPENMP 1
#endif

// Any of the parts of -ffast-math that change values.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) ||                         \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#define MEMLET_FAST_MATH 1
#endif

#define MEMLET_ISA_PREFIX                                                                                              \
    MEMLET_ISA_JOIN(v, MEMLET_VECTOR_BYTES, _,                                                                         \
                    MEMLET_ISA_DIGIT(__CUDACC__, MEMLET_FAST_MATH, MEMLET_HAS_OPENMP, MEMLET_HAS_OPENBLAS),            \
                    MEMLET_ISA_BIT(MEMLET_HAS_CUDNN))

// Each extension that memlet uses, or that a compiler may use unasked.
#if defined(__aarch64__)
#define MEMLET_ISA                                                                                                     \
    MEMLET_ISA_JOIN(MEMLET_ISA_PREFIX,                                                                                 \
                    MEMLET_ISA_DIGIT(__ARM_NEON, __ARM_FEATURE_ATOMICS, __ARM_FEATURE_QRDMX, __ARM_FEATURE_DOTPROD),   \
                    MEMLET_ISA_DIGIT(__ARM_FEATURE_FP16_SCALAR_ARITHMETIC, __ARM_FEATURE_FP16_FML,                     \
                                     __ARM_FEATURE_COMPLEX, __ARM_FEATURE_SHA3),                                       \
                    MEMLET_ISA_DIGIT(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC, __ARM_FEATURE_MATMUL_INT8,                  \
                                     __ARM_FEATURE_FRINT, __ARM_FEATURE_PAUTH),                                        \
                    MEMLET_ISA_DIGIT(__ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_MOPS, __ARM_FEATURE_CSSC))
#else
#define MEMLET_ISA_UP_TO_AVX2                                                                                          \
    MEMLET_ISA_JOIN(MEMLET_ISA_DIGIT(__SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__),                                     \
                    MEMLET_ISA_DIGIT(__POPCNT__, __LZCNT__, __BMI__, __BMI2__),                                        \
                    MEMLET_ISA_DIGIT(__AVX__, __AVX2__, __FMA__, __F16C__),                                            \
                    MEMLET_ISA_DIGIT(__MOVBE__, __SSE4A__, __FMA4__, __TBM__),                                         \
                    MEMLET_ISA_DIGIT(__GFNI__, __AVXVNNI__, __AVXVNNIINT8__, __APX_F__))
#define MEMLET_ISA_FROM_AVX512                                                                                         \
    MEMLET_ISA_JOIN(MEMLET_ISA_DIGIT(__AVX512F__, __AVX512VL__, __AVX512BW__, __AVX512DQ__),                           \
                    MEMLET_ISA_DIGIT(__AVX512CD__, __AVX512VBMI__, __AVX512VBMI2__, __AVX512VNNI__),                   \
                    MEMLET_ISA_DIGIT(__AVX512VPOPCNTDQ__, __AVX512BF16__, __AVX512FP16__, __AVX10_2__), , )
#define MEMLET_ISA MEMLET_ISA_JOIN(MEMLET_ISA_PREFIX, MEMLET_ISA_UP_TO_AVX2, MEMLET_ISA_FROM_AVX512, , )
#endif

#define MEMLET_ISA_QUOTE(name) MEMLET_ISA_QUOTED(name)
#define MEMLET_ISA_QUOTED(name) #name

// On each member function of the few types that stand outside, so that files can hand them to each other.
#define MEMLET_PER_ISA __attribute__((abi_tag(MEMLET_ISA_QUOTE(MEMLET_ISA))))

#if defined(__NVCC__)
#pragma nv_diag_suppress 2648 // it finds the tag of a member template twice
#endif

// From here on, `namespace memlet::detail` reopens this one.
namespace memlet::inline MEMLET_ISA::detail {}

/// The parts of those types, and the state that belongs to the process.
namespace memlet::detail_for_any_isa {}
