#ifndef TENSORSIFT_TESTS_FAKE_MIRROR_H_
#define TENSORSIFT_TESTS_FAKE_MIRROR_H_

// A kernel for the ops that have no plain loop here: it reads its memory and
// writes what the oracle says. So it tests everything between the oracle and
// the memory, and whether a planted error shows.

#include <string>

#include "engine/graph/plan.h"
#include "engine/graph/topology.h"

namespace tensorsift {

bool MirrorSupports(const Topology& topology);

// The fault "wrong_element" turns the sign of one element of at least the
// median size.
void RunMirrorKernel(Graph graph, const Bindings& bindings,
                     const std::string& fault);

}  // namespace tensorsift

#endif  // TENSORSIFT_TESTS_FAKE_MIRROR_H_
