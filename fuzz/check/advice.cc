// Builds the sentences about a known issue from its rule and its recorded
// observations.

#include "fuzz/check/advice.h"

#include <algorithm>
#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <climits>

#include "engine/graph/traits.h"
#include "fuzz/worker/frontends.h"

namespace tensorsift::check {
namespace {

std::string DottedVersion(const Version& version) {
  return absl::StrJoin(version, ".");
}

std::string DescribePlatformOf(const Observation& observation,
                               Library library) {
  if (library == Library::kMlir)
    return "MLIR " + DottedVersion(observation.version);
  // Most issues were seen with frontend 1.23.0, which is not worth naming.
  const std::string frontend = observation.frontend == "1.23.0"
                                   ? ""
                                   : " with frontend " + observation.frontend;
  return absl::StrCat("cuDNN ", DottedVersion(observation.version),
                      observation.jit_only ? " JIT-only" : "", frontend, " (",
                      observation.gpu.empty() ? "no GPU" : observation.gpu,
                      ")");
}

std::string DescribeEvidence(const KnownIssue& issue,
                             const AskedPlatform& platform) {
  std::set<std::string> places;
  for (const Observation& observation : issue.seen)
    places.insert(DescribePlatformOf(observation, issue.library));
  std::string text =
      places.empty() ? absl::StrCat("Not seen here. ", issue.reported)
                     : absl::StrCat("On ", absl::StrJoin(places, ", "), ".");
  if (issue.fixed_in)
    absl::StrAppend(&text, " Fixed in ", DottedVersion(*issue.fixed_in), ".");
  bool tried = !platform.cudnn || issue.library != Library::kCudnn ||
               std::ranges::count(issue.seen, *platform.cudnn,
                                  &Observation::version) > 0;
  for (const Observation& absence : issue.not_seen) {
    tried = tried || absence.version == platform.cudnn;
    absl::StrAppend(&text, " Its case is ",
                    absl::StrJoin(absence.verdicts, ", "), " on ",
                    DescribePlatformOf(absence, issue.library), ".");
  }
  if (!tried)
    absl::StrAppend(&text, " Never tried on ", DottedVersion(*platform.cudnn),
                    ", so it is taken to be there too.");
  return text;
}

std::string ListMatchingTraits(const KnownIssue& issue,
                               const Topology& topology) {
  const std::string families = FamiliesOf(topology.graph());
  const std::vector<std::string> traits = TraitsOf(topology);
  const Condition& met =
      *std::ranges::find_if(issue.when, [&](const Condition& condition) {
        return condition.IsMetBy(families, traits);
      });
  std::vector<std::string> parts = {families};
  for (const std::string& trait : traits) {
    if (absl::c_linear_search(met.all, trait) ||
        absl::c_linear_search(met.any, trait))
      parts.push_back(trait);
  }
  for (const std::string& trait : met.none) parts.push_back("not " + trait);
  return absl::StrJoin(parts, ", ");
}

}  // namespace

Platform AskedPlatform::Resolved() const {
  Platform platform{sm, cudnn.value_or(Platform().cudnn), jit_only};
  platform.frontend =
      frontend.empty() ? worker::UsualFrontendOf(platform.cudnn) : frontend;
  // The user names no release of MLIR, so an issue that any release fixes
  // counts as fixed.
  platform.mlir = {INT_MAX};
  return platform;
}

bool IsGpuModel(const std::string& gpu, const std::string& model) {
  return !model.empty() && absl::StrContains(absl::AsciiStrToLower(gpu),
                                             absl::AsciiStrToLower(model));
}

Advice Advise(const KnownIssue& issue, const Topology& topology,
              const AskedPlatform& platform) {
  const std::string engines = absl::StrJoin(issue.engines, ", ");
  std::string remedy = issue.advice;
  if (!engines.empty() && issue.api == Api::kLegacy) {
    absl::StrAppend(&remedy, remedy.empty() ? "Avoid " : ", or avoid ",
                    engines);
  } else if (!engines.empty() && issue.library == Library::kCudnn &&
             !absl::StrContains(absl::AsciiStrToLower(remedy), "deselect")) {
    absl::StrAppend(&remedy, remedy.empty() ? "Deselect " : ", or deselect ",
                    engines);
  }
  return {.reach = absl::StrCat(
              issue.engines_are_unknown
                  ? "an engine whose number on this library is not known"
              : engines.empty() ? "any plan"
                                : engines + ", where it is offered",
              issue.depends_on_data ? ", on some data only" : ""),
          .because = ListMatchingTraits(issue, topology),
          .evidence = DescribeEvidence(issue, platform),
          .remedy = remedy.empty() ? "No way around it is known" : remedy,
          .certainty = issue.is_seen_here ? "seen" : "assumed",
          .certainty_in_words = absl::StrCat(
              issue.is_seen_here ? "The issue was seen on this library"
                                 : "The issue is assumed to be in this library",
              ". This graph meets its rule and was not run; replay tells "
              "whether it fails")};
}

std::vector<std::string> DescribeWhatIsUntried(const KnownIssues& issues,
                                               const AskedPlatform& platform) {
  std::set<Version> executed;
  std::set<Version> planned;
  std::set<std::string> gpus;
  bool gpu_tried = platform.gpu.empty();
  for (const KnownIssue& issue : issues) {
    if (issue.library != Library::kCudnn) continue;
    for (const Observation& observation : issue.seen) {
      const bool is_alike = observation.jit_only == platform.jit_only;
      (observation.gpu.empty() || !is_alike ? planned : executed)
          .insert(observation.version);
      if (!observation.gpu.empty()) gpus.insert(observation.gpu);
      gpu_tried = gpu_tried || IsGpuModel(platform.gpu, observation.gpu);
    }
  }
  const std::string record = absl::StrCat(
      "Kernels were run on cuDNN ",
      absl::StrJoin(executed, ", ",
                    [](std::string* out, const Version& version) {
                      out->append(DottedVersion(version));
                    }),
      " on ", absl::StrJoin(gpus, ", "), "; run the gate to know about yours.");
  std::vector<std::string> sentences;
  if (platform.cudnn && !executed.contains(*platform.cudnn))
    sentences.push_back(absl::StrCat(
        "cuDNN ", DottedVersion(*platform.cudnn), " was never tried",
        planned.contains(*platform.cudnn) ? " on a GPU in this configuration. "
                                          : ". ",
        record));
  if (!gpu_tried)
    sentences.push_back(
        absl::StrCat("The GPU ", platform.gpu, " was never tried. ", record));
  return sentences;
}

}  // namespace tensorsift::check
