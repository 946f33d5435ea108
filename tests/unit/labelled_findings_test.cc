// Scores the matcher on the real findings in tests/data/findings, which go
// through a campaign's intake one by one.

#include <algorithm>
#include <iostream>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include "engine/rules/live_issues.h"
#include "fuzz/campaign/intake.h"
#include "fuzz/system/scratch_folder.h"
#include "tests/unit/helpers.h"

namespace tensorsift::labelled_findings_test {
namespace {

struct Labelled {
  std::string name;
  std::string root;
  std::string kin;
  std::set<std::string> known_issues;
  triage::Finding finding;
  std::string cause;  // The key of the cause that the campaign gave it.
};

std::vector<std::string> LinesOf(const std::string& file) {
  const sys::Path folder =
      std::filesystem::canonical(CorpusFolder()).parent_path() /
      "tests/data/findings";
  return absl::StrSplit(sys::ReadFile(folder / file).value(), '\n',
                        absl::SkipEmpty());
}

std::vector<Labelled> LoadSet(const std::string& set) {
  constexpr size_t kLinesOfHeader = 2;
  const std::vector<std::string> labels = LinesOf(set + ".tsv");
  std::vector<Labelled> all;
  for (const std::string& line : LinesOf(set + ".jsonl")) {
    const nlohmann::json json = nlohmann::json::parse(line);
    const std::vector<std::string> row =
        absl::StrSplit(labels.at(kLinesOfHeader + all.size()), '\t');
    EXPECT_EQ(row[0], json["name"].get<std::string>());
    const nlohmann::json& reduced = json["reduced"];
    all.push_back(
        {row[0], row[1], row[2], absl::StrSplit(row[3], ','),
         triage::ReadFinding(reduced.dump(), reduced["case"].dump()).value()});
  }
  return all;
}

std::vector<Labelled> LoadAll() {
  std::vector<Labelled> all = LoadSet("tuning");
  std::ranges::move(LoadSet("held_out"), std::back_inserter(all));
  return all;
}

// Gives each finding the cause that it gets in a campaign without known issues.
void GroupIntoCauses(std::vector<Labelled>& all) {
  const sys::ScratchFolder scratch;
  store::CampaignStore store =
      store::CampaignStore::Open(scratch.path(), {}).value();
  const KnownIssues none;
  campaign::Intake intake(store, {store.catalog(), none, nullptr},
                          [](const triage::Finding&) {});
  for (const Labelled& each : all) {
    // The unreduced form only holds the place, and leaves the name as an alias.
    triage::Finding raw = each.finding;
    raw.stage = triage::Stage::kRaw;
    raw.aliases = {each.name};
    raw.failure.diagnosis.signature = Signature::Parse("hang: " + each.name);
    ASSERT_EQ(store.Put(raw, {}), absl::OkStatus());
    ASSERT_EQ(intake.StoreTriageResult(raw, {each.finding}), absl::OkStatus());
  }
  for (Labelled& each : all)
    each.cause = store::CauseKeyOf(*store.catalog().WithSignature(each.name));
}

void ExpectRightMerges(std::vector<Labelled> all) {
  GroupIntoCauses(all);
  int true_merges = 0;
  int found = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const bool is_merged = all[i].cause == all[j].cause;
      EXPECT_FALSE(is_merged && all[i].kin != all[j].kin)
          << all[i].name << " and " << all[j].name;
      if (all[i].root != all[j].root) continue;
      ++true_merges;
      found += is_merged ? 1 : 0;
    }
  }
  std::cout << found << " of " << true_merges << " true merges\n";
  EXPECT_GE(found, 0.9 * true_merges);
}

TEST(LabelledFindings, NoMergeIsWrongAndMostTrueOnesAreMadeInEitherOrder) {
  const std::vector<Labelled> all = LoadAll();
  ExpectRightMerges(all);
  ExpectRightMerges({all.rbegin(), all.rend()});
}

TEST(LabelledFindings, NoKnownIssueHidesABugThatIsNotListed) {
  int listed = 0;
  int recognized = 0;
  for (const Labelled& each : LoadAll()) {
    if (each.known_issues.contains("unsure")) continue;
    const KnownIssues issues = IssuesToRecognizeOn(
        BuiltInKnownIssues(), each.finding.environment.platform());
    const std::vector<match::Candidate> candidates =
        match::KnownBugs(issues).CandidatesFor(each.finding.TakeFingerprint());
    if (each.known_issues.contains("none")) {
      EXPECT_TRUE(candidates.empty()) << each.name;
      continue;
    }
    ++listed;
    if (!candidates.empty() &&
        each.known_issues.contains(candidates.front().issue->id))
      ++recognized;
  }
  EXPECT_GE(recognized, 0.97 * listed);
  EXPECT_GT(listed, 200);
}

}  // namespace
}  // namespace tensorsift::labelled_findings_test
