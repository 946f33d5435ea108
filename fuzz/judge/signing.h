#ifndef TENSORSIFT_FUZZ_JUDGE_SIGNING_H_
#define TENSORSIFT_FUZZ_JUDGE_SIGNING_H_

// Gives failures their signatures.

#include <string>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/topology.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift {

// Whether a crash was in a named function. Its signature then says nothing of
// the graph.
bool IsAFunction(const Signature& signature);

// `engines` are those that fail in this way: none when planning does.
Signature SignatureOf(const Topology& topology, Pattern data,
                      const Diagnosis& diagnosis,
                      const std::vector<std::string>& engines);

// Gives each failing plan the signature that it shares with those of its kind.
void Sign(const Topology& topology, std::vector<PlanOutcome>& plans);

// Signs the outcome's plans, of which there is at least one, and gives it the
// diagnosis of the worst. `asked` is the case's own data.
void Sum(const Topology& topology, Pattern asked, Outcome& outcome);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_SIGNING_H_
