// What two public headers need only together. Each of them ends with this, and whichever comes second brings it in, so
// this has no include guard.

#if defined(MEMLET_INCLUDES_JSON) && defined(MEMLET_INCLUDES_LINALG)
#include <memlet/numerical/interpreted/linalg.hpp>
#endif
#if defined(MEMLET_INCLUDES_JSON) && defined(MEMLET_INCLUDES_FFT)
#include <memlet/numerical/interpreted/fft.hpp>
#endif
#if defined(MEMLET_INCLUDES_JSON) && defined(MEMLET_INCLUDES_SORT)
#include <memlet/numerical/interpreted/sort.hpp>
#endif
#if defined(MEMLET_INCLUDES_CUDA) && defined(MEMLET_INCLUDES_SORT)
#include <memlet/cuda/sort/node.hpp>
#endif
