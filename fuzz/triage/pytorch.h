// Finds out whether a PyTorch user would meet a finding's bug.

#ifndef TENSORSIFT_FUZZ_TRIAGE_PYTORCH_H_
#define TENSORSIFT_FUZZ_TRIAGE_PYTORCH_H_

#include <string>

#include "fuzz/triage/finding.h"
#include "fuzz/worker/client.h"

namespace tensorsift::triage {

// Returns a sentence that says whether PyTorch reaches the bug. The answer is
// yes only if repro_torch.py failed under the python3 on PATH, with the
// worker's cuDNN. That program is not run unless `may_run` is set.
std::string DescribePytorchResult(const Finding& finding,
                                  const worker::WorkerOptions& worker,
                                  bool may_run);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_PYTORCH_H_
