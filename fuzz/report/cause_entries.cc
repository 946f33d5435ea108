// Builds each cause's entry on the campaign's page: its title, tags, evidence,
// variants and links to its files.

#include "fuzz/report/cause_entries.h"

#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "engine/graph/case_json.h"
#include "fuzz/report/pictures.h"
#include "fuzz/triage/regression.h"
#include "fuzz/triage/title.h"

namespace tensorsift::report {
namespace {

using Json = nlohmann::json;

constexpr size_t kMostCausesWithEvidence = 100;
constexpr size_t kLongestText = 1 << 12;
constexpr size_t kLongestLine = 160;

// Returns the path as a relative URL. It is percent-encoded, so that no
// folder's name is read as a scheme, a query or a fragment.
std::string LinkTo(const sys::Path& path) {
  std::string link;
  for (char letter : path.string()) {
    link += absl::ascii_isalnum(letter) || letter == '/' || letter == '.' ||
                    letter == '_'
                ? std::string(1, letter)
                : absl::StrFormat("%%%02X", static_cast<uint8_t>(letter));
  }
  return link;
}

std::string ReleasesOf(const store::Cause& cause) {
  std::vector<std::string> releases = cause.head->known_releases;
  const std::string own = triage::ReleaseOf(*cause.head);
  if (std::ranges::count(releases, own) == 0) releases.push_back(own);
  return absl::StrJoin(releases, ", ");
}

Json Evidence(const triage::Finding& finding, const sys::Path& folder) {
  constexpr size_t kMostPlans = 64;
  const judge::Failure& failure = finding.failure;
  Case bare{.graph = failure.failing.graph};
  for (Tensor& tensor : bare.graph.tensors) tensor.values.clear();
  Json data = {{"signature", finding.signature()},
               {"known_as", finding.known_as},
               {"known_title", finding.known_title},
               {"what_matters", finding.what_matters},
               {"reason", failure.diagnosis.reason.substr(0, kLongestText)},
               {"map", DrawWrongMap(failure.diagnosis.wrong)},
               {"support", triage::DescribeSupport(finding)},
               {"repeats", triage::DescribeRepeats(finding)},
               {"at_real_size", finding.at_real_size},
               {"pytorch", finding.pytorch},
               {"graph", FormatCase(bare).substr(0, kLongestText)},
               {"has_plans", !finding.plans.empty()},
               {"deselection", triage::DeselectionLines(finding)},
               {"log", failure.diagnosis.log.substr(0, kLongestText)}};
  for (const triage::PlanRow& plan : finding.plans) {
    if (data["plans"].size() == kMostPlans) break;
    data["plans"].push_back(
        {{"name", plan.name},
         {"default", plan.is_default},
         {"verdict", plan.verdict},
         {"fails",
          IsFinding(
              FromName<Verdict>(plan.verdict).value_or(Verdict::kPass))}});
  }
  for (const char* name :
       {"report.md", "case.json", "neighbour.json", "real_size.json",
        "repro.cc", "repro.py", "repro_torch.py", "repro.mlir", "sanitizer.txt",
        "frontend.log", "backend.log"}) {
    if (sys::Exists(folder / name)) data["files"].push_back(name);
  }
  return data;
}

}  // namespace

Json CauseEntries(const store::CampaignStore& store,
                  const std::vector<store::Cause>& causes,
                  const sys::Path& folder) {
  std::error_code ignored;
  const sys::Path campaign =
      std::filesystem::proximate(store.folder(), folder / ".", ignored);
  const auto link_to = [&](const triage::Finding& finding) {
    const sys::Path& own = store.FolderOf(finding);
    return LinkTo((campaign / own.parent_path().filename() / own.filename())
                      .lexically_normal());
  };
  Json entries = Json::array();
  for (const store::Cause& cause : causes) {
    const triage::Finding& head = *cause.head;
    Json entry = {{"id", head.Id()},
                  {"title", triage::TitleOf(head).substr(0, kLongestLine)},
                  {"status", Name(cause.status)},
                  {"issue", head.known_issue},
                  {"count", cause.count},
                  {"releases", ReleasesOf(cause)},
                  {"folder", link_to(head)}};
    if (head.on_baseline)
      entry["tags"].push_back(triage::DescribeRegression(head));
    if (head.documented() == Documented::kYes)
      entry["tags"].push_back("documented");
    if (head.failure.hits_default_plan && !head.failure.engines.empty())
      entry["tags"].push_back("default plan");
    if (head.stage != triage::Stage::kDone && cause.needs_attention())
      entry["tags"].push_back("in triage");
    if (cause.mark != nullptr) {
      const std::string& link = cause.mark->link;
      entry[link.starts_with("https://") || link.starts_with("http://")
                ? "link"
                : "reference"] = link;
    }
    if (entries.size() < kMostCausesWithEvidence)
      entry["evidence"] = Evidence(head, store.FolderOf(head));
    if (!cause.variants.empty()) entry["variant_count"] = cause.variants.size();
    for (const triage::Finding* variant : cause.variants)
      entry["variants"].push_back(
          {{"id", variant->Id()},
           {"signature", variant->signature().substr(0, kLongestLine)},
           {"likely", variant->match == triage::Match::kLikely &&
                          cause.status != store::CauseStatus::kInvalid},
           {"reason", variant->match_reason},
           {"count", variant->count},
           {"folder", link_to(*variant)}});
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace tensorsift::report
