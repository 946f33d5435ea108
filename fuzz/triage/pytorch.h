#ifndef TENSORSIFT_FUZZ_TRIAGE_PYTORCH_H_
#define TENSORSIFT_FUZZ_TRIAGE_PYTORCH_H_

#include <string>

#include "fuzz/triage/finding.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

// Whether PyTorch reaches the bug, in a sentence or two. It says so only after
// the python3 on PATH has run the graph, on the worker's cuDNN.
std::string AskPytorch(const Finding& finding, const WorkerOptions& worker,
                       bool may_run);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TRIAGE_PYTORCH_H_
