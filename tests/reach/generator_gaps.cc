// Reads folders of real cases, and names their features and pairs of features
// that the generators never draw. It exits with 1 if there are more of those
// than it was told to allow, and with 2 for a bad command line or file.

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/generator.h"
#include "fuzz/system/files.h"
#include "tests/reach/case_features.h"

namespace tensorsift::reach {
namespace {

enum class Kind : uint8_t { kFeature, kTraitPair, kRangePair };
constexpr auto EnumNames(Kind /*unused*/) {
  return std::to_array<absl::string_view>(
      {"features", "pairs of traits", "pairs with a range"});
}

// A feature of some real case, or a pair of them.
struct Wanted {
  Kind kind;
  // The first case that has it.
  std::string example;
  int64_t draws = 0;
};

// What the real cases of one family have, by the first feature and then the
// second. A single feature is listed as its own second.
using FamilyWants = std::map<std::string, std::map<std::string, Wanted>>;

// A real case, and how many drawn graphs had all of its paired traits at once.
struct WholeCase {
  std::string name;
  std::set<std::string> traits;
  int64_t draws = 0;
};

// A line for each thing of one kind that was never drawn, and how many such
// things the real cases have in all.
struct Gaps {
  std::vector<std::string> lines;
  int64_t wanted = 0;
};

class GapFinder {
 public:
  // Reads a case, or every case below a folder. Invalid graphs have no traits,
  // and other JSON files are no cases, so both are only counted.
  absl::Status Read(const sys::Path& path) {
    if (sys::IsFolder(path)) {
      TS_ASSIGN_OR_RETURN(const std::vector<sys::Path> entries,
                          sys::ListFolder(path));
      for (const sys::Path& entry : entries) {
        if (sys::IsFolder(entry) || entry.extension() == ".json")
          TS_RETURN_IF_ERROR(Read(entry));
      }
      return absl::OkStatus();
    }
    TS_ASSIGN_OR_RETURN(const std::string text, sys::ReadFile(path));
    const absl::StatusOr<Case> real = ParseCase(text);
    if (!real.ok() || FindViolation(real->graph)) {
      ++skipped_;
    } else {
      Want(FeaturesOf(Topology(real->graph)), path.stem());
    }
    return absl::OkStatus();
  }

  bool has_cases() const { return cases_ > 0; }

  // Draws about `count` cases, of each focus by its share of a campaign's time.
  void Draw(generate::Rng& rng, int64_t count) {
    double shares = 0;
    for (generate::Focus focus : generate::CampaignFocuses())
      shares += generate::TimeShareOf(focus);
    for (generate::Focus focus : generate::CampaignFocuses()) {
      const int64_t turns = std::llround(static_cast<double>(count) *
                                         generate::TimeShareOf(focus) / shares);
      for (int64_t i = 0; i < turns; ++i) {
        const Graph graph = generate::Generate(rng, focus).graph;
        const Topology topology(graph);
        if (!FindViolation(topology)) Count(FeaturesOf(topology));
      }
    }
  }

  // Whether every feature was drawn, and all but so many percent of each kind
  // of pair.
  bool IsWithin(double allowed_percent) const {
    return std::ranges::all_of(AllValues<Kind>(), [&](Kind kind) {
      const Gaps gaps = GapsOf(kind);
      return 100 * static_cast<double>(gaps.lines.size()) <=
             (kind == Kind::kFeature ? 0 : allowed_percent) *
                 static_cast<double>(gaps.wanted);
    });
  }

  void PrintGaps() const {
    for (Kind kind : AllValues<Kind>()) {
      const Gaps gaps = GapsOf(kind);
      std::cout << "Never drawn: " << gaps.lines.size() << " of " << gaps.wanted
                << " " << Name(kind) << "\n";
      for (const std::string& line : gaps.lines)
        std::cout << "  " << line << "\n";
    }
  }

  void PrintRareCases() const {
    constexpr int64_t kSeveral = 3;
    std::vector<std::string> rare;
    for (const auto& [family, cases] : whole_cases_) {
      for (const WholeCase& whole : cases) {
        if (whole.draws < kSeveral)
          rare.push_back(absl::StrCat(whole.name, ": ", whole.draws));
      }
    }
    std::cout << "Drawn fewer than " << kSeveral
              << " times with all of their traits: " << rare.size() << " of "
              << cases_ << " cases\n";
    for (const std::string& line : rare) std::cout << "  " << line << "\n";
  }

  void PrintCases() const {
    std::cout << "Read " << cases_ << " valid cases, and skipped " << skipped_
              << " other files.\n";
  }

 private:
  Gaps GapsOf(Kind kind) const {
    Gaps gaps;
    for (const auto& [family, wants] : wants_) {
      for (const auto& [first, seconds] : wants) {
        for (const auto& [second, wanted] : seconds) {
          if (wanted.kind != kind) continue;
          ++gaps.wanted;
          // A pair says nothing new if one of its halves is itself a gap.
          const bool has_undrawn_half =
              first != second && (seconds.at(first).draws == 0 ||
                                  wants.at(second).at(second).draws == 0);
          if (wanted.draws > 0 || has_undrawn_half) continue;
          gaps.lines.push_back(absl::StrCat(
              family, ": ", first, first == second ? "" : " + " + second, " (",
              wanted.example, ")"));
        }
      }
    }
    return gaps;
  }

  void Want(const CaseFeatures& features, const std::string& example) {
    ++cases_;
    whole_cases_[features.family].push_back({example, features.traits});
    FamilyWants& wants = wants_[features.family];
    for (const std::string& feature : features.all)
      wants[feature].insert({feature, {Kind::kFeature, example}});
    std::set<std::string> paired = features.traits;
    paired.insert(features.ranges.begin(), features.ranges.end());
    for (auto first = paired.begin(); first != paired.end(); ++first) {
      for (auto second = std::next(first); second != paired.end(); ++second) {
        const bool has_range = features.ranges.contains(*first) ||
                               features.ranges.contains(*second);
        wants[*first].insert(
            {*second,
             {has_range ? Kind::kRangePair : Kind::kTraitPair, example}});
      }
    }
  }

  void Count(const CaseFeatures& features) {
    for (WholeCase& whole : whole_cases_[features.family])
      whole.draws +=
          std::ranges::includes(features.traits, whole.traits) ? 1 : 0;
    FamilyWants& wants = wants_[features.family];
    for (auto first = features.all.begin(); first != features.all.end();
         ++first) {
      const auto seconds = wants.find(*first);
      if (seconds == wants.end()) continue;
      for (auto second = first; second != features.all.end(); ++second) {
        if (const auto wanted = seconds->second.find(*second);
            wanted != seconds->second.end())
          ++wanted->second.draws;
      }
    }
  }

  std::map<std::string, FamilyWants> wants_;
  std::map<std::string, std::vector<WholeCase>> whole_cases_;
  int64_t cases_ = 0;
  int64_t skipped_ = 0;
};

int Run(int argc, char** argv) {
  constexpr int kBadUsage = 2;
  std::vector<sys::Path> paths;
  int64_t count = 100000;
  uint64_t seed = 1;
  double allowed = 0;
  CLI::App app("Name the features of real cases that are never generated");
  app.add_option("cases", paths, "cases, or folders of them")->required();
  app.add_option("--count", count, "the most cases to generate")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--seed", seed)->capture_default_str();
  app.add_option("--allow-pairs", allowed,
                 "the percentage of each kind of pair that may stay undrawn")
      ->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  GapFinder finder;
  for (const sys::Path& path : paths) {
    if (const absl::Status status = finder.Read(path); !status.ok()) {
      std::cerr << "generator_gaps: " << status.message() << "\n";
      return kBadUsage;
    }
  }
  finder.PrintCases();
  if (!finder.has_cases()) return kBadUsage;
  // The cases come in rounds, so that a test stops as soon as it has passed.
  constexpr int64_t kRound = 10000;
  generate::Rng rng(seed);
  int64_t drawn = 0;
  while (drawn < count && !finder.IsWithin(allowed)) {
    const int64_t round = std::min(kRound, count - drawn);
    finder.Draw(rng, round);
    drawn += round;
  }
  std::cout << "Generated " << drawn << " cases.\n";
  finder.PrintGaps();
  finder.PrintRareCases();
  return finder.IsWithin(allowed) ? 0 : 1;
}

}  // namespace
}  // namespace tensorsift::reach

int main(int argc, char** argv) { return tensorsift::reach::Run(argc, argv); }
