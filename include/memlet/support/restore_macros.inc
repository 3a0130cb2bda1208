// Puts back what hide_macros.inc set aside.

#pragma pop_macro("emit")
#pragma pop_macro("foreach")
#pragma pop_macro("forever")
#pragma pop_macro("signals")
#pragma pop_macro("slots")
#pragma pop_macro("complex")
#pragma pop_macro("I")
#pragma pop_macro("far")
#pragma pop_macro("max")
#pragma pop_macro("min")
#pragma pop_macro("near")
#pragma pop_macro("small")
#pragma pop_macro("check")
#pragma pop_macro("require")
#pragma pop_macro("verify")

#if defined(__clang__) && __clang_major__ >= 18
#pragma clang diagnostic pop
#endif
