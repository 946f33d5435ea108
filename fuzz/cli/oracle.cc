// `tensorsift oracle`: prints the outputs that the oracle computes for a case.

#include <iostream>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "engine/graph/case_json.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/system/terminal.h"
#include "oracle/reference.h"

namespace tensorsift::cli {

namespace {

void PrintRows(const Tensor& tensor, const std::vector<std::string>& values) {
  std::cout << sys::Printable(tensor.name) << " " << Name(tensor.type) << " "
            << ToString(tensor.dim) << ":";
  // A small tensor is printed on one line, and a larger one row by row.
  const size_t row = values.size() <= 16 ? values.size() : tensor.dim.back();
  for (size_t i = 0; i < values.size(); ++i)
    std::cout << (i % row == 0 ? "\n  " : " ") << values[i];
  std::cout << "\n";
}

}  // namespace

absl::Status OracleCommand(const OracleArguments& arguments, Account& account) {
  TS_ASSIGN_OR_RETURN(Case test_case, LoadCase(arguments.file));
  TS_RETURN_IF_ERROR(DetachValuesFile(/*with_values=*/true, test_case));
  const Topology topology(test_case.graph);
  if (const MaybeViolation violation = FindViolation(topology)) {
    std::cerr << "tensorsift: " << sys::Printable(arguments.file.string())
              << ": an invalid graph has no result ("
              << sys::Printable(violation->ToString()) << ")\n";
    account.Failed(arguments.file);
    return absl::OkStatus();
  }
  if (!CostOf(topology).Within(kOracleLimit)) {
    return absl::ResourceExhaustedError(absl::StrCat(
        arguments.file.string(), ": the graph is too large for the oracle"));
  }
  const oracle::Inputs inputs = oracle::MakeInputs(topology, test_case.data);
  const std::vector<oracle::Bounds> outputs = oracle::Evaluate(
      topology, inputs,
      {.mma_instruction = judge::LibrarySpecOf(test_case).has_mma_instruction});

  std::vector<std::string> members;
  for (const Tensor& tensor : test_case.graph.tensors) {
    const int index = topology.IndexOf(tensor);
    std::vector<std::string> values;
    for (const oracle::Bound& bound : outputs[index])
      values.push_back(FormatValue(bound.value));
    if (arguments.inputs) {
      for (double value : inputs[index]) values.push_back(FormatValue(value));
    }
    if (values.empty()) continue;
    if (arguments.json) {
      members.push_back(absl::StrCat(nlohmann::json(tensor.name).dump(), ": [",
                                     absl::StrJoin(values, ", "), "]"));
    } else {
      PrintRows(tensor, values);
    }
  }
  if (arguments.json) std::cout << "{" << absl::StrJoin(members, ", ") << "}\n";
  return absl::OkStatus();
}

}  // namespace tensorsift::cli
