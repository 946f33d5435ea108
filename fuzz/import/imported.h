// The result of importing one graph from a log, and the error for a graph that
// cannot be imported.

#ifndef TENSORSIFT_FUZZ_IMPORT_IMPORTED_H_
#define TENSORSIFT_FUZZ_IMPORT_IMPORTED_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/graph.h"

namespace tensorsift::importer {

inline constexpr const char* kAssumedAlignment =
    "every tensor is aligned to 16 bytes";

// A real attribute of an op that the program passes as a tensor by value.
struct ScalarAttribute {
  size_t op = 0;  // The op's index in the graph.
  std::string name;
  DataType type = DataType::kF32;
  uint64_t uid = 0;
};

// A graph from a log. Each tensor is named after the first port of an op that
// refers to it, so two logs of the same graph give the same names.
struct Imported {
  Graph graph;
  // What the log did not say, and what was assumed in its place.
  std::set<std::string> assumed;
  // The same for lengths, tables and scalars, which the recorder can read.
  std::set<std::string> assumed_values;
  // Where the program has each buffer, by its name: under a uid, or for a
  // legacy call at an address. Buffers that the log does not place are missing.
  std::map<std::string, uint64_t> sources;
  std::vector<ScalarAttribute> scalar_attributes;

  // Returns text that is equal exactly for equal graphs. A case's file is named
  // after the hash of this text.
  std::string Key() const { return FormatCase({.graph = graph}); }
};

// Returns the error that says why a graph cannot be imported.
template <typename... Pieces>
absl::Status CannotImport(const Pieces&... reason) {
  return absl::UnimplementedError(absl::StrCat(reason...));
}

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_IMPORTED_H_
