#ifndef TENSORSIFT_FUZZ_GENERATE_PROBES_H_
#define TENSORSIFT_FUZZ_GENERATE_PROBES_H_

#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace tensorsift {

// A few ordinary graphs that ask whether cuDNN takes an op on one type in one
// layout.
struct SupportProbe {
  std::string op;
  std::string layout;
  DataType type;
  std::vector<Graph>
      graphs;  // All valid. None when the op has no meaning on the type.
};

// By op, then layout, then type. They are the same on every run.
std::vector<SupportProbe> MakeProbes(const std::vector<std::string>& ops);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GENERATE_PROBES_H_
