// Collects the lengths, scalars and tensors that the recorder has read, and
// chooses the executions that become cases.

#ifndef TENSORSIFT_FUZZ_IMPORT_OBSERVATIONS_H_
#define TENSORSIFT_FUZZ_IMPORT_OBSERVATIONS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/import/call_buffers.h"
#include "fuzz/system/files.h"

namespace tensorsift::importer {

// A graph with the parameters of one of its executions.
struct Variant {
  Imported imported;
  // The share of the graph's executions that are most like this one.
  double share = 1;
};

// One execution whose tensors were kept.
struct KeptExecution {
  std::string graph;  // The Imported::Key of the graph as it was logged.
  Imported imported;  // With the parameters of this execution.
  std::string plan;
  sys::Path values_file;
  uint64_t values_hash = 0;
  // The output that was not finite, or "" if it was kept for another reason.
  std::string non_finite_tensor;
};

class Observations {
 public:
  // Values files are written into `folder`.
  explicit Observations(sys::Path folder = {}) : folder_(std::move(folder)) {}

  // These two take the bytes of a message of the same name.
  void TakeParameters(const std::shared_ptr<const CallBuffers>& call,
                      std::string bytes);
  absl::Status TakeTensors(const CallBuffers& call, const std::string& plan,
                           absl::string_view bytes,
                           std::optional<size_t> output);
  void TakeNonFiniteInput(const CallBuffers& call);

  // For each distinct set of scalars, returns the graph's first execution, the
  // one with the shortest sequence and the one with the most tokens. Returns
  // none if no parameters of the graph were read.
  std::vector<Variant> VariantsOf(const std::string& graph) const;
  bool HasTensorsOf(const std::string& graph) const;
  const std::vector<KeptExecution>& kept() const { return kept_; }
  // Describes the first call that got NaN or infinity as an input, unless one
  // had made them before. Empty if there is no such call.
  const std::string& first_non_finite_input() const {
    return first_non_finite_input_;
  }

 private:
  struct Sample {
    std::shared_ptr<const CallBuffers> call;
    std::string bytes;
    ParameterSummary summary;
  };
  // The executions of one graph that have the same scalars.
  struct Samples {
    Sample first;
    Sample shortest;
    Sample longest;
    std::map<int64_t, int64_t> count_by_total_length;
  };
  struct GraphSamples {
    std::map<std::string, Samples> by_scalars;
    bool has_more_scalars = false;
  };

  sys::Path folder_;
  std::map<std::string, GraphSamples> samples_;  // By Imported::Key.
  std::vector<KeptExecution> kept_;
  std::string first_non_finite_input_;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_OBSERVATIONS_H_
