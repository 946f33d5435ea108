// `tensorsift mark`: records what became of a finding, and can write a known
// issue for it.

#include <algorithm>
#include <functional>
#include <iostream>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/report/campaign_page.h"
#include "fuzz/store/known_issue_writer.h"
#include "fuzz/system/terminal.h"
#include "fuzz/triage/derived_issue.h"

namespace tensorsift::cli {
namespace {

// Returns the cause's representative finding, and the variants that an
// experiment has shown to be the same bug.
std::vector<const triage::Finding*> ConfirmedFindingsOf(
    const store::Cause& cause) {
  std::vector<const triage::Finding*> members = {cause.head};
  std::ranges::copy_if(cause.variants, std::back_inserter(members),
                       [](const triage::Finding* variant) {
                         return variant->match == triage::Match::kSame;
                       });
  return members;
}

absl::Status WriteRule(const store::Cause& cause, const store::Mark& mark,
                       const sys::Path& file) {
  std::vector<const triage::Finding*> reduced = ConfirmedFindingsOf(cause);
  // Unreduced variants are left out, because their traits would only make the
  // rule longer.
  std::erase_if(reduced, [&](const triage::Finding* finding) {
    return finding != cause.head && !finding->is_confirmed_and_reduced();
  });
  if (!cause.head->is_confirmed_and_reduced())
    sys::PrintWarning(mark.id +
                      " is not reduced, so its rule fits few other cases");
  KnownIssue rule = triage::KnownIssueFromFindings(reduced);
  rule.link = mark.link;
  TS_ASSIGN_OR_RETURN(const bool is_added, store::AddKnownIssue(rule, file));
  std::cout << sys::Printable(file.string()) << " has the known issue "
            << rule.id
            << (is_added ? ".\n" : " already, which is left as it is.\n");
  return absl::OkStatus();
}

absl::Status MarkCause(const store::Cause& cause,
                       const MarkArguments& arguments,
                       store::CampaignStore& store) {
  store::Mark mark{.id = cause.head->Id()};
  // An earlier mark may have this ID although it no longer covers the cause.
  // The new mark replaces it, and so takes over its signatures.
  const auto same_id = store.catalog().marks().find(mark.id);
  const store::Mark* earlier =
      same_id == store.catalog().marks().end() ? cause.mark : &same_id->second;
  absl::Time time = absl::Now();
  for (const store::Mark* other : {earlier, cause.mark}) {
    if (other == nullptr) continue;
    mark.signatures.insert(other->signatures.begin(), other->signatures.end());
    mark.symptoms = other->symptoms;
    // The new mark must be the later one, even if the earlier mark comes from a
    // host whose clock is ahead.
    time = std::max(time, other->time + absl::Nanoseconds(1));
  }
  mark.time = time;
  mark.status = FromName<store::CauseStatus>(arguments.status)
                    .value_or(store::CauseStatus::kFiled);
  mark.link = arguments.link.empty() && cause.mark != nullptr ? cause.mark->link
                                                              : arguments.link;
  for (const triage::Finding* member : ConfirmedFindingsOf(cause))
    mark.signatures.insert(member->signature());
  cause.AddSymptomsTo(mark.symptoms);
  if (!arguments.rule.empty())
    TS_RETURN_IF_ERROR(WriteRule(cause, mark, arguments.rule));
  TS_RETURN_IF_ERROR(store.AddMark(mark));
  std::cout << mark.id << " is marked: " << Name(mark.status) << ".\n";
  return absl::OkStatus();
}

absl::StatusOr<std::vector<store::Cause>> CausesNamed(
    const std::string& id, const store::CampaignStore& store) {
  if (id == "all") {
    std::vector<store::Cause> open = store.catalog().Causes();
    std::erase_if(open, std::not_fn(&store::Cause::needs_attention));
    return open;
  }
  const triage::Finding* finding = store.catalog().WithId(id);
  if (finding == nullptr)
    return absl::InvalidArgumentError(sys::Printable(
        absl::StrCat(store.folder().string(), " has no finding '", id, "'")));
  return std::vector{store.catalog().CauseWithKey(store::CauseKeyOf(*finding))};
}

}  // namespace

absl::Status MarkCommand(const MarkArguments& arguments, Account& /*account*/) {
  TS_ASSIGN_OR_RETURN(store::CampaignStore store,
                      ReadCampaign(arguments.folder));
  TS_ASSIGN_OR_RETURN(const std::vector<store::Cause> causes,
                      CausesNamed(arguments.id, store));
  if (causes.empty()) std::cout << "No finding needs a mark.\n";
  for (const store::Cause& cause : causes)
    TS_RETURN_IF_ERROR(MarkCause(cause, arguments, store));
  return sys::WriteFile(store.folder() / report::kCampaignPageFile,
                        report::RenderCampaignPage(store));
}

}  // namespace tensorsift::cli
