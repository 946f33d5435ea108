// Computes the coordinates and the SVG paths of the campaign page's pictures.

#include "fuzz/report/pictures.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include "engine/graph/layout.h"
#include "fuzz/store/impossible.h"

namespace tensorsift::report {

namespace {

// The CSS class and the description of each level that cases can reach, from
// the furthest down.
constexpr auto kReachLevels =
    std::to_array<std::pair<const char*, const char*>>(
        {{"executed", "executed"},
         {"planned", "only planned"},
         {"declined", "never given a plan"},
         {"undrawn", "never generated"},
         {"impossible", "cannot exist"}});
constexpr size_t kUndrawn = 3;
constexpr size_t kImpossible = 4;

// Returns the index in kReachLevels of the furthest level that any case
// reached.
size_t IndexOf(const store::Reach& reach) {
  if (reach.executed > 0) return 0;
  if (reach.planned > 0) return 1;
  return reach.generated > 0 ? 2 : kUndrawn;
}

}  // namespace

nlohmann::json DrawWrongMap(const judge::WrongMap& map) {
  constexpr int64_t kWidest = 128;
  constexpr int64_t kWidth = 420;
  constexpr int64_t kHeight = 200;
  if (map.cells.empty() || map.dim.empty() || std::ranges::min(map.dim) < 1)
    return nullptr;
  // If the picture would be tall and narrow, further axes join the row, a whole
  // axis at a time.
  int64_t columns = map.dim.back();
  const int64_t count = std::ssize(map.cells);
  for (auto size = map.dim.rbegin() + 1; size != map.dim.rend(); ++size) {
    // An axis too long for the row is still taken if there is only one column
    // so far. The row then wraps at kWidest.
    if (count / columns <= std::max<int64_t>(2 * columns, 16) ||
        (columns > 1 && *size > kWidest / columns))
      break;
    columns *= *size;
  }
  columns = std::min(columns, kWidest);
  const int64_t rows = (count + columns - 1) / columns;
  const int64_t cell =
      std::clamp<int64_t>(std::min(kWidth / columns, kHeight / rows), 2, 22);

  nlohmann::json picture = {
      {"width", columns * cell},
      {"height", rows * cell},
      {"columns", columns},
      {"rows", rows},
      {"shape", ToString(map.dim)},
      {"first", count < ElementCount(map.dim) ? absl::StrCat(count) : ""}};
  const double side = cell > 4 ? 0.9 : 1;
  for (const auto& [mark, style] :
       {std::pair('.', "right"), {'x', "wrong"}, {'u', "unwritten"}}) {
    std::string path;
    for (int64_t i = 0; i < count; ++i) {
      if (map.cells[i] == mark)
        absl::StrAppendFormat(&path, "M%d %dh%gv%gh-%gz", i % columns,
                              i / columns, side, side, side);
    }
    picture[style] = path;
  }
  return picture;
}

nlohmann::json DrawProgress(const std::vector<store::ProgressPoint>& points,
                            int64_t store::ProgressPoint::* count,
                            const char* title) {
  constexpr double kWidth = 320;
  constexpr double kHeight = 100;
  double seconds = 1;
  int64_t highest = 0;
  for (const store::ProgressPoint& point : points) {
    seconds = std::max(seconds, point.seconds);
    highest = std::max(highest, point.*count);
  }
  std::string line = absl::StrCat("0,", kHeight);
  for (const store::ProgressPoint& point : points) {
    absl::StrAppendFormat(
        &line, " %.1f,%.1f", kWidth * point.seconds / seconds,
        kHeight * (1 - static_cast<double>(point.*count) /
                           static_cast<double>(std::max<int64_t>(highest, 1))));
  }
  return {{"label", title},
          {"points", line},
          {"highest", highest},
          {"duration", FormatWholeSeconds(seconds)}};
}

std::string FormatWholeSeconds(double seconds) {
  return absl::FormatDuration(
      absl::Trunc(absl::Seconds(seconds), absl::Seconds(1)));
}

const char* DescribeReach(const store::Reach& reach) {
  return kReachLevels[IndexOf(reach)].second;
}

nlohmann::json DrawPairs(const std::string& family,
                         const store::PairCounts& pairs) {
  std::set<std::string> features;
  for (const auto& [first, seconds] : pairs) {
    features.insert(first);
    for (const auto& [second, reach] : seconds) features.insert(second);
  }
  const std::set<store::FeaturePair> impossible =
      store::ImpossiblePairs(family, features);
  std::array<int, kReachLevels.size()> counts{};
  nlohmann::json picture = {
      {"family", family}, {"rows", nullptr}, {"undrawn", nullptr}};
  // The grid is a triangle. Each row ends in its feature's name, which
  // therefore stands at the top of that feature's column.
  for (auto row = features.begin(); row != features.end(); ++row) {
    nlohmann::json cells;
    std::vector<absl::string_view> undrawn;
    for (auto column = features.begin(); column != row; ++column) {
      const bool drawn =
          pairs.contains(*column) && pairs.at(*column).contains(*row);
      const size_t index = drawn ? IndexOf(pairs.at(*column).at(*row))
                           : impossible.contains({*column, *row}) ? kImpossible
                                                                  : kUndrawn;
      if (index == kUndrawn) undrawn.emplace_back(*column);
      ++counts[index];
      cells.push_back(
          {{"style", kReachLevels[index].first}, {"column", *column}});
    }
    picture["rows"].push_back({{"row", *row}, {"cells", cells}});
    if (!undrawn.empty())
      picture["undrawn"].push_back(
          {{"feature", *row}, {"others", absl::StrJoin(undrawn, ", ")}});
  }
  for (size_t i = 0; i < counts.size(); ++i)
    picture["key"].push_back({{"style", kReachLevels[i].first},
                              {"count", counts[i]},
                              {"reach", kReachLevels[i].second}});
  return picture;
}

}  // namespace tensorsift::report
