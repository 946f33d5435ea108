// Makes a reduced case easy for a person to read.

#ifndef TENSORSIFT_FUZZ_TRIAGE_READABLE_CASE_H_
#define TENSORSIFT_FUZZ_TRIAGE_READABLE_CASE_H_

#include <string>

#include <absl/status/status.h>

#include "fuzz/reduce/prober.h"

namespace tensorsift::triage {

// Writes a small case's input values into the case, so that a person can read
// them and they do not depend on the generator of data. Returns whether the
// case is small enough.
bool StoreValues(Case& test_case);

// Names the tensors by their roles, if the case then still fails alike. Data
// that the case does not list changes with the names.
absl::Status NameTensors(reduce::Prober& prober, judge::Failure& failure);

// Returns the case's text with roles as names, if the case can keep its data.
std::string WithNamedTensors(const std::string& case_text);

}  // namespace tensorsift::triage

#endif  // TENSORSIFT_FUZZ_TRIAGE_READABLE_CASE_H_
