// Keeps the first and the extreme executions of each graph, and writes the
// values files.

#include "fuzz/import/observations.h"

#include <algorithm>
#include <cstdlib>

#include "engine/graph/status_macros.h"
#include "fuzz/import/case_name.h"
#include "oracle/random.h"

namespace tensorsift::importer {

void Observations::TakeParameters(
    const std::shared_ptr<const CallBuffers>& call, std::string bytes) {
  // A scalar that changes in every step would otherwise give a case for each.
  constexpr size_t kMostScalars = 8;
  const ParameterSummary summary = call->Summarize(bytes);
  const Sample sample{call, std::move(bytes), summary};
  GraphSamples& graph = samples_[call->key()];
  auto found = graph.by_scalars.find(summary.scalars);
  if (found == graph.by_scalars.end()) {
    graph.has_more_scalars = graph.by_scalars.size() == kMostScalars;
    if (graph.has_more_scalars) return;
    found = graph.by_scalars
                .emplace(summary.scalars, Samples{sample, sample, sample})
                .first;
  }
  Samples& samples = found->second;
  ++samples.count_by_total_length[summary.total_length];
  if (summary.least_length < samples.shortest.summary.least_length)
    samples.shortest = sample;
  if (summary.total_length > samples.longest.summary.total_length)
    samples.longest = sample;
}

std::vector<Variant> Observations::VariantsOf(const std::string& graph) const {
  const auto found = samples_.find(graph);
  if (found == samples_.end()) return {};
  std::vector<Variant> variants;
  double executions = 0;
  for (const auto& [scalars, samples] : found->second.by_scalars) {
    std::vector<const Sample*> distinct;
    for (const Sample* sample :
         {&samples.first, &samples.shortest, &samples.longest}) {
      if (std::ranges::count(distinct, sample->bytes, &Sample::bytes) == 0)
        distinct.push_back(sample);
    }
    const size_t first = variants.size();
    for (const Sample* sample : distinct)
      variants.push_back({sample->call->WithParameters(sample->bytes), 0});
    for (const auto& [total, count] : samples.count_by_total_length) {
      const auto nearest =
          std::ranges::min_element(distinct, {}, [&](const Sample* sample) {
            return std::abs(sample->summary.total_length - total);
          });
      variants[first + (nearest - distinct.begin())].share +=
          static_cast<double>(count);
      executions += static_cast<double>(count);
    }
  }
  for (Variant& variant : variants) {
    variant.share /= executions;
    if (found->second.has_more_scalars)
      variant.imported.assumed.insert(
          "a scalar took many values, and the first few stand for them all");
  }
  return variants;
}

bool Observations::HasTensorsOf(const std::string& graph) const {
  return std::ranges::count(kept_, graph, &KeptExecution::graph) > 0;
}

void Observations::TakeNonFiniteInput(const CallBuffers& call) {
  if (kept_.empty() && first_non_finite_input_.empty())
    first_non_finite_input_ = DescribeGraph(call.imported().graph);
}

absl::Status Observations::TakeTensors(const CallBuffers& call,
                                       const std::string& plan,
                                       absl::string_view bytes,
                                       std::optional<size_t> output) {
  if (HasTensorsOf(call.key())) return absl::OkStatus();
  const CallTensors tensors = call.TensorsIn(bytes, output);
  if (output && tensors.has_non_finite_input) TakeNonFiniteInput(call);
  if (output && (tensors.has_non_finite_input || !tensors.non_finite))
    return absl::OkStatus();
  const sys::Path file = folder_ / absl::StrCat(kept_.size(), ".safetensors");
  TS_RETURN_IF_ERROR(
      judge::WriteValuesFile(file, tensors.inputs, tensors.non_finite));
  std::error_code ignored;
  using enum std::filesystem::perms;
  std::filesystem::permissions(file, owner_read | owner_write, ignored);
  kept_.push_back({call.key(), call.WithParameters(bytes), plan, file,
                   oracle::StableHash(bytes),
                   tensors.non_finite ? tensors.non_finite->tensor : ""});
  return absl::OkStatus();
}

}  // namespace tensorsift::importer
