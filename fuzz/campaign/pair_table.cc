#include "fuzz/campaign/pair_table.h"

#include <array>
#include <set>

#include <absl/strings/str_cat.h>

#include "fuzz/campaign/markup.h"

namespace tensorsift {

namespace {

struct Standing {
  const char* style;
  const char* words;
};
constexpr std::array<Standing, 4> kStandings = {
    {{"executed", "executed"},
     {"planned", "only planned"},
     {"declined", "never given a plan"},
     {"undrawn", "never generated"}}};

size_t StandingOf(const Reach& reach) {
  if (reach.executed > 0) return 0;
  if (reach.planned > 0) return 1;
  return reach.generated > 0 ? 2 : 3;
}

std::string DrawPairTable(const std::string& family, const PairCounts& pairs) {
  std::set<std::string> features;
  for (const auto& [first, seconds] : pairs) {
    features.insert(first);
    for (const auto& [second, reach] : seconds) features.insert(second);
  }
  std::array<int, kStandings.size()> counts{};
  std::string rows;
  // Each row ends in its feature's name, which so heads that feature's column.
  for (auto row = features.begin(); row != features.end(); ++row) {
    rows += "<div>";
    for (auto column = features.begin(); column != row; ++column) {
      const bool drawn =
          pairs.contains(*column) && pairs.at(*column).contains(*row);
      const size_t standing =
          StandingOf(drawn ? pairs.at(*column).at(*row) : Reach());
      ++counts[standing];
      absl::StrAppend(&rows, "<i class=\"", kStandings[standing].style,
                      "\" title=\"", EscapeMarkup(*column), " + ",
                      EscapeMarkup(*row), "\"></i>");
    }
    absl::StrAppend(&rows, " ", EscapeMarkup(*row), "</div>\n");
  }
  std::string html =
      absl::StrCat("<details><summary><b>", EscapeMarkup(family), "</b>");
  for (size_t i = 0; i < counts.size(); ++i)
    absl::StrAppend(&html, "<span class=\"key ", kStandings[i].style,
                    "\"></span>", counts[i], " ", kStandings[i].words);
  return absl::StrCat(html, "</summary><div class=\"pairs scroll\">", rows,
                      "</div></details>\n");
}

}  // namespace

std::string DrawPairTables(const Tally& tally) {
  std::string html;
  for (const auto& [family, pairs] : tally.pairs)
    html += DrawPairTable(family, pairs);
  return html;
}

}  // namespace tensorsift
