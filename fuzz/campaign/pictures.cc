#include "fuzz/campaign/pictures.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>

#include "engine/graph/layout.h"

namespace tensorsift {

std::string DrawWrongMap(const WrongMap& map) {
  constexpr int64_t kWidest = 128;
  constexpr int64_t kWidth = 420;
  constexpr int64_t kHeight = 200;
  if (map.cells.empty() || map.dim.empty() || std::ranges::min(map.dim) < 1)
    return "";
  // Short rows of a tall tensor are laid side by side, a whole axis at a time.
  int64_t columns = map.dim.back();
  const int64_t count = std::ssize(map.cells);
  for (auto size = map.dim.rbegin() + 1; size != map.dim.rend(); ++size) {
    // One column would be a line, so a long axis is then wrapped.
    if (count / columns <= std::max<int64_t>(2 * columns, 16) ||
        (columns > 1 && *size > kWidest / columns))
      break;
    columns *= *size;
  }
  columns = std::min(columns, kWidest);
  const int64_t rows = (count + columns - 1) / columns;
  const int64_t cell =
      std::clamp<int64_t>(std::min(kWidth / columns, kHeight / rows), 2, 22);

  std::string svg = absl::StrFormat(
      R"(<figure><svg role="img" aria-label="Which elements are wrong" width="%d" height="%d" viewBox="0 0 %d %d" shape-rendering="crispEdges">)",
      columns * cell, rows * cell, columns, rows);
  const double side = cell > 4 ? 0.9 : 1;
  for (const auto& [mark, style] :
       {std::pair('.', "right"), {'x', "wrong"}, {'u', "unwritten"}}) {
    absl::StrAppend(&svg, R"(<path class=")", style, R"(" d=")");
    for (int64_t i = 0; i < count; ++i) {
      if (map.cells[i] == mark)
        absl::StrAppendFormat(&svg, "M%d %dh%gv%gh-%gz", i % columns,
                              i / columns, side, side, side);
    }
    svg += R"("/>)";
  }
  return absl::StrCat(
      svg, "</svg><figcaption>",
      count < ElementCount(map.dim)
          ? absl::StrCat("The first ", count, " elements of the output ")
          : "The output ",
      ToString(map.dim), ", ", columns,
      R"( a row: <span class="key right"></span>right <span class="key wrong"></span>wrong <span class="key unwritten"></span>unwritten</figcaption></figure>)");
}

std::string DrawProgress(const std::vector<Progress>& points,
                         int64_t Progress::* count, const char* title) {
  constexpr double kWidth = 320;
  constexpr double kHeight = 100;
  double seconds = 1;
  int64_t highest = 0;
  for (const Progress& point : points) {
    seconds = std::max(seconds, point.seconds);
    highest = std::max(highest, point.*count);
  }
  std::string line = absl::StrCat("0,", kHeight);
  for (const Progress& point : points) {
    absl::StrAppendFormat(
        &line, " %.1f,%.1f", kWidth * point.seconds / seconds,
        kHeight * (1 - static_cast<double>(point.*count) /
                           static_cast<double>(std::max<int64_t>(highest, 1))));
  }
  return absl::StrFormat(
      R"(<figure><figcaption>%s</figcaption><svg role="img" aria-label="%s" width="330" height="140" viewBox="-4 -18 330 140"><path class="axis" d="M0 0V100H320"/>)"
      R"(<polyline points="%s"/><text y="-6">%d</text><text y="116">0</text><text x="320" y="116" text-anchor="end">%s</text></svg></figure>)",
      title, title, line, highest,
      absl::FormatDuration(
          absl::Trunc(absl::Seconds(seconds), absl::Seconds(1))));
}

}  // namespace tensorsift
