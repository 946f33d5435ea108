// Finds mask-dump cases by removing the dump from their graphs and comparing
// what is left with the other cases.

#include "fuzz/gate/mask_dump_cases.h"

#include <map>
#include <string>
#include <vector>

#include "engine/graph/case_json.h"

namespace tensorsift::gate {

MaskDumpCases::MaskDumpCases(const std::vector<CaseResult>& cases) {
  // The cases that dump a mask, keyed by their graph with the dump removed.
  std::map<std::string, const CaseResult*> dumping;
  std::vector<const CaseResult*> needing_dump;
  for (const CaseResult& result : cases) {
    const std::vector<Op>& ops = result.test_case.graph.ops;
    if (result.origin != Origin::kUser || ops.size() != 1) continue;
    if (NeedsMaskDump(result)) needing_dump.push_back(&result);
    if (!ops[0].attributes.contains("mask_dump")) continue;
    Graph graph = result.test_case.graph;
    std::erase_if(graph.tensors, [&](const Tensor& tensor) {
      return tensor.name == ops[0].Get<std::string>("mask_dump", "");
    });
    graph.ops[0].attributes.erase("mask_dump");
    dumping[FormatCase({.graph = graph})] = &result;
  }
  for (const CaseResult* result : needing_dump) {
    const auto dump =
        dumping.find(FormatCase({.graph = result->test_case.graph}));
    if (dump == dumping.end()) continue;
    with_dump_.insert(result);
    dumps_.insert(dump->second);
  }
}

bool MaskDumpCases::NeedsMaskDump(const CaseResult& result) {
  const std::vector<Op>& ops = result.test_case.graph.ops;
  // The judge itself checks a legacy case again without its dropout.
  return result.test_case.graph.api != Api::kLegacy && ops.size() == 1 &&
         ops[0].attributes.contains("dropout") &&
         !ops[0].attributes.contains("mask_dump");
}

}  // namespace tensorsift::gate
