// Plain loops that imitate cuDNN's kernels, with or without a planted fault.
// They share only the encoding of numbers with the oracle.

#ifndef TENSORSIFT_TESTS_FAKE_KERNELS_H_
#define TENSORSIFT_TESTS_FAKE_KERNELS_H_

#include <string>

#include "engine/graph/plan.h"
#include "engine/graph/topology.h"

namespace tensorsift {

// Returns whether RunFakeKernel can run the graph: a single add, neg, identity,
// matmul, forward convolution or sum, on common float types.
bool FakeSupports(const Topology& topology);

// Computes the graph's output with the named fault, or correctly if `fault` is
// empty. The fault "workspace_overrun" writes at the offset `workspace_bytes`.
void RunFakeKernel(const Topology& topology, const Bindings& bindings,
                   int64_t workspace_bytes, const std::string& fault);

}  // namespace tensorsift

#endif  // TENSORSIFT_TESTS_FAKE_KERNELS_H_
