// Makes the graphs with which `tensorsift support` finds out which ops, types
// and layouts cuDNN accepts.

#ifndef TENSORSIFT_FUZZ_GENERATE_PROBES_H_
#define TENSORSIFT_FUZZ_GENERATE_PROBES_H_

#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace tensorsift::generate {

// A few ordinary graphs that test whether cuDNN accepts one op with one type in
// one layout.
struct SupportProbe {
  std::string op;
  std::string layout;
  DataType type;
  // All of these graphs are valid. The list is empty if the op is not defined
  // for the type.
  std::vector<Graph> graphs;
};

// Returns the probes of the ops, ordered by op, then layout, then type. The
// probes are the same on every run.
std::vector<SupportProbe> MakeProbes(const std::vector<std::string>& ops);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_PROBES_H_
