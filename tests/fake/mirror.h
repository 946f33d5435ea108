// A fake kernel for the ops that have no plain loop in kernels.h. It reads the
// inputs from memory and writes the oracle's values back, so it tests all code
// between the oracle and the memory, and whether a planted error shows.

#ifndef TENSORSIFT_TESTS_FAKE_MIRROR_H_
#define TENSORSIFT_TESTS_FAKE_MIRROR_H_

#include <string>

#include "engine/graph/plan.h"
#include "engine/graph/topology.h"

namespace tensorsift {

// Returns whether RunMirrorKernel can run the graph, which must be small.
bool MirrorSupports(const Topology& topology);

// The fault "wrong_element" flips the sign of the last output's nonzero element
// of median size. "keeps_all" writes a dropout mask that drops nothing.
// "wrong_in_place" and "wrong_in_both_directions" are "wrong_element" only for
// an output that overwrites an input, or for a bidirectional RNN. In a legacy
// case, "unwritten" skips that element, and "red_zone_write" writes past the
// output.
void RunMirrorKernel(Graph graph, const Bindings& bindings,
                     const std::string& fault);

}  // namespace tensorsift

#endif  // TENSORSIFT_TESTS_FAKE_MIRROR_H_
