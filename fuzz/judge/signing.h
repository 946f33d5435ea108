// Gives failures their signatures, and sums up a case's plans in one diagnosis.

#ifndef TENSORSIFT_FUZZ_JUDGE_SIGNING_H_
#define TENSORSIFT_FUZZ_JUDGE_SIGNING_H_

#include <string>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/topology.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift::judge {

// Returns whether the signature is that of a crash in a named C++ function.
// Such a signature says nothing about the graph.
bool IsCrashInFunction(const Signature& signature);

// Returns a failure's signature. `engines` lists the engines that fail in this
// way, and is empty when planning itself fails.
Signature SignatureOf(const Topology& topology, Pattern data,
                      const Diagnosis& diagnosis,
                      const std::vector<std::string>& engines);

// Gives each failing plan its signature, and the outcome the diagnosis of its
// worst plan. There must be at least one plan. `asked` is the case's own data
// pattern.
void SummarizePlans(const Topology& topology, Pattern asked, Outcome& outcome);

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_SIGNING_H_
