// Picks the ops and the operands that tell a program's graphs apart.

#include "fuzz/import/case_name.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"

namespace tensorsift::importer {

namespace {

// Returns the type and the shapes, each with `separator` before it.
std::string DescribeOperands(const Graph& graph, const char* separator) {
  constexpr size_t kMostOperands = 2;
  std::vector<const Tensor*> operands;
  for (const std::string& name : graph.ops.front().in) {
    const auto tensor = std::ranges::find(graph.tensors, name, &Tensor::name);
    if (tensor != graph.tensors.end() && !tensor->by_value &&
        operands.size() < kMostOperands)
      operands.push_back(&*tensor);
  }
  if (operands.empty()) return "";
  std::string text = absl::StrCat(separator, Name(operands.front()->type));
  for (const Tensor* operand : operands)
    absl::StrAppend(&text, separator, absl::StrJoin(operand->dim, "x"));
  return text;
}

}  // namespace

std::string DescribeGraph(const Graph& graph) {
  constexpr size_t kMostOps = 3;
  if (graph.ops.empty()) return "an empty graph";
  std::vector<std::string> ops;
  for (size_t i = 0; i < std::min(graph.ops.size(), kMostOps); ++i)
    ops.push_back(graph.ops[i].name);
  if (graph.ops.size() > kMostOps) ops.emplace_back("...");
  return absl::StrJoin(ops, "+") + DescribeOperands(graph, " ");
}

std::string FileStemOf(const Graph& graph) {
  constexpr size_t kLongest = 100;
  return (graph.ops.front().name + DescribeOperands(graph, "_"))
      .substr(0, kLongest);
}

}  // namespace tensorsift::importer
