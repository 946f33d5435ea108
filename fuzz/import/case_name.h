// Names a graph by its ops, types and shapes, for people and for its file.

#ifndef TENSORSIFT_FUZZ_IMPORT_CASE_NAME_H_
#define TENSORSIFT_FUZZ_IMPORT_CASE_NAME_H_

#include <string>

#include "engine/graph/graph.h"

namespace tensorsift::importer {

// Returns text such as "conv_fprop f16 64x3x224x224 64x3x7x7": the first ops,
// and the type and the shapes of the first op's first two operands.
std::string DescribeGraph(const Graph& graph);

// Returns the same in a form for a file's name.
std::string FileStemOf(const Graph& graph);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_CASE_NAME_H_
