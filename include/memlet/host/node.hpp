#pragma once

// How the host runs one node of a plan. Each kind of node specialises `node_runner`, with:
//   is_tiny                        known while compiling to be too small for threads, scratch or even a call
//   wants_threads(frame)           false spares the call from asking OpenMP how many there are
//   scratch_bytes(frame, threads)  memory that it needs while it runs; the frame's transients have no address yet
//   run(frame, scratch, threads)

#include <memlet/host/isa.hpp>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Node> struct node_runner;

} // namespace memlet::detail::host::inline MEMLET_ISA
