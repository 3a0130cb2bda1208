// Sets aside the program's macros whose names memlet or its dependencies use. Each public header starts with this, and
// ends with restore_macros.inc. The pairs nest, so neither has an include guard.

// Qt
#pragma push_macro("emit")
#undef emit
#pragma push_macro("foreach")
#undef foreach
#pragma push_macro("forever")
#undef forever
#pragma push_macro("signals")
#undef signals
#pragma push_macro("slots")
#undef slots

// <complex.h>
#pragma push_macro("complex")
#undef complex
#pragma push_macro("I")
#undef I

// <windows.h>, and many programs
#pragma push_macro("far")
#undef far
#pragma push_macro("max")
#undef max
#pragma push_macro("min")
#undef min
#pragma push_macro("near")
#undef near
#pragma push_macro("small")
#undef small

// Apple's <AssertMacros.h>
#pragma push_macro("check")
#undef check
#pragma push_macro("require")
#undef require
#pragma push_macro("verify")
#undef verify

// Under -ffast-math Clang warns of each NaN and infinity, which memlet keeps safe by other means.
#if defined(__clang__) && __clang_major__ >= 18
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wnan-infinity-disabled"
#endif
