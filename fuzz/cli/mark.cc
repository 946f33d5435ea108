#include <algorithm>
#include <iostream>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/report/campaign_page.h"
#include "fuzz/store/known_issue_writer.h"

namespace tensorsift {
namespace {

// The head, and the variants that an experiment has tied to it.
std::vector<const Finding*> SureMembersOf(const Cause& cause) {
  std::vector<const Finding*> members = {cause.head};
  std::ranges::copy_if(
      cause.variants, std::back_inserter(members),
      [](const Finding* variant) { return variant->match == Match::kSame; });
  return members;
}

absl::Status WriteRule(const Cause& cause, const Mark& mark, const Path& file) {
  std::vector<const Finding*> reduced = SureMembersOf(cause);
  // The traits of an unreduced case would only make the rule longer.
  std::erase_if(reduced, [&](const Finding* finding) {
    return finding != cause.head && !finding->is_cause();
  });
  if (!cause.head->is_cause())
    std::cerr << "tensorsift: warning: " << mark.id
              << " is not reduced, so its rule fits few other cases\n";
  KnownIssue rule = RuleOf(reduced);
  rule.link = mark.link;
  TS_RETURN_IF_ERROR(AddKnownIssue(rule, file));
  std::cout << Printable(file.string()) << " has the known issue " << rule.id
            << ".\n";
  return absl::OkStatus();
}

}  // namespace

CommandResult MarkCommand(const MarkArguments& arguments) {
  TS_ASSIGN_OR_RETURN(Store store, ReadCampaign(arguments.folder));
  const Finding* finding = store.catalog().WithId(arguments.id);
  if (finding == nullptr)
    return absl::InvalidArgumentError(Printable(absl::StrCat(
        arguments.folder.string(), " has no finding '", arguments.id, "'")));
  const Cause cause = store.catalog().CauseWithKey(CauseKeyOf(*finding));
  Mark mark{
      .id = cause.head->Id(),
      .status = FromName<Standing>(arguments.status).value_or(Standing::kFiled),
      .link = arguments.link,
      .time = absl::Now()};
  if (cause.mark != nullptr) {
    mark.signatures = cause.mark->signatures;
    if (mark.link.empty()) mark.link = cause.mark->link;
    // The earlier one may come from a host whose clock is ahead.
    mark.time = std::max(mark.time, cause.mark->time + absl::Nanoseconds(1));
  }
  for (const Finding* member : SureMembersOf(cause))
    mark.signatures.insert(member->signature());
  if (!arguments.rule.empty())
    TS_RETURN_IF_ERROR(WriteRule(cause, mark, arguments.rule));
  TS_RETURN_IF_ERROR(store.AddMark(mark));
  TS_RETURN_IF_ERROR(WriteFile(store.folder() / kPageName, RenderPage(store)));
  std::cout << mark.id << " is marked: " << Name(mark.status) << ".\n";
  return ExitCode::kClean;
}

}  // namespace tensorsift
