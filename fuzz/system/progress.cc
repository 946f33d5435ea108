// Formats the line of progress, and draws it from a background thread.

#include "fuzz/system/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <optional>
#include <utility>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include "fuzz/system/files.h"

namespace tensorsift::sys {
namespace {

constexpr absl::Duration kDelayOfFirstBar = absl::Seconds(1);
constexpr absl::Duration kDelayBetweenBars = absl::Milliseconds(200);
constexpr absl::Duration kDelayOfFirstLine = absl::Seconds(5);
constexpr int kBarCells = 16;

bool CanRedraw() {
  return isatty(STDERR_FILENO) != 0 && GetVariable("TERM") != "dumb";
}

size_t Columns() {
  constexpr size_t kUsual = 80;
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0;
  return known && size.ws_col > 0 ? size.ws_col : kUsual;
}

// Formats a duration as "8s", "2m05s" or "1h10m".
std::string ShortDuration(absl::Duration time) {
  const int64_t seconds = absl::ToInt64Seconds(time);
  if (seconds < 60) return absl::StrCat(seconds, "s");
  if (seconds < 3600)
    return absl::StrFormat("%dm%02ds", seconds / 60, seconds % 60);
  return absl::StrFormat("%dh%02dm", seconds / 3600, seconds / 60 % 60);
}

}  // namespace

void Progress::Stage::Report(size_t task, double share) const {
  const std::scoped_lock lock(progress_->state_mutex_);
  progress_->current_ = index_;
  progress_->stages_[index_].running_since.try_emplace(task,
                                                       progress_->Elapsed());
  progress_->estimate_.Report(progress_->stages_[index_].first + task, share,
                              progress_->Elapsed());
}

void Progress::Stage::Finish(size_t task) const {
  const std::scoped_lock lock(progress_->state_mutex_);
  Tasks& tasks = progress_->stages_[index_];
  if (progress_->estimate_.Finish(tasks.first + task)) ++tasks.finished;
  tasks.running_since.erase(task);
}

std::string Progress::Tasks::DescribeSlowTask(absl::Duration now) const {
  constexpr absl::Duration kLong = absl::Seconds(20);
  const auto oldest = std::ranges::min_element(
      running_since, {}, [](const auto& task) { return task.second; });
  if (labels.empty() || oldest == running_since.end() ||
      now - oldest->second < kLong)
    return "";
  return absl::StrCat(ShortDuration(now - oldest->second), " on ",
                      absl::Utf8SafeCHexEscape(labels[oldest->first]));
}

Progress::Progress(std::string title)
    : title_(std::move(title)),
      can_redraw_(CanRedraw()),
      ticker_([this] { ShowUntilStopped(); }) {}

Progress::~Progress() {
  {
    const std::unique_lock pause = Pause();
    stopping_ = true;
  }
  stopped_.notify_one();
  ticker_.join();
}

Progress::Stage Progress::AddStage(std::string name, std::string units,
                                   const std::vector<double>& weights,
                                   std::vector<std::string> labels) {
  const std::scoped_lock lock(state_mutex_);
  const size_t first =
      stages_.empty() ? 0 : stages_.back().first + stages_.back().count;
  stages_.push_back({std::move(name), std::move(units), first, weights.size(),
                     std::move(labels)});
  Advance();
  for (double weight : weights) estimate_.Add(weight);
  from_ = shown_;
  to_ = 1 - (1 - shown_) * held_back_;
  estimate_from_ = estimate_.ShareDone().value_or(0);
  return {*this, stages_.size() - 1};
}

void Progress::HoldBack(double share) {
  const std::scoped_lock lock(state_mutex_);
  held_back_ = share;
}

double Progress::ShareShown() {
  const std::scoped_lock lock(state_mutex_);
  Advance();
  return shown_;
}

void Progress::Advance() {
  const std::optional<double> done = estimate_.ShareDone();
  if (!done || stages_.empty() || estimate_from_ >= 1) return;
  shown_ = std::max(shown_, from_ + (to_ - from_) * (*done - estimate_from_) /
                                        (1 - estimate_from_));
}

void Progress::Annotate(std::string note) {
  const std::scoped_lock lock(state_mutex_);
  note_ = std::move(note);
}

std::unique_lock<std::mutex> Progress::Pause() {
  std::unique_lock lock(screen_mutex_);
  if (std::exchange(drawn_, false)) std::cerr << "\r\033[K";
  printed_ = true;
  return lock;
}

absl::Duration Progress::Elapsed() const { return MonotonicNow() - start_; }

void Progress::ShowUntilStopped() {
  std::unique_lock lock(screen_mutex_);
  absl::Duration wait = can_redraw_ ? kDelayOfFirstBar : kDelayOfFirstLine;
  while (!stopped_.wait_for(lock, absl::ToChronoMilliseconds(wait),
                            [this] { return stopping_; })) {
    if (can_redraw_) {
      Draw();
      wait = kDelayBetweenBars;
    } else {
      std::cerr << Line() + "\n";
      wait = std::clamp(Elapsed() / 4, absl::Seconds(10), absl::Minutes(5));
    }
  }
}

// The most important parts of the line come first, because a narrow terminal
// cuts off its end.
std::string Progress::Line() {
  const std::scoped_lock lock(state_mutex_);
  const absl::Duration elapsed = Elapsed();
  std::string line = title_ + ": ";
  Advance();
  if (estimate_.ShareDone()) {
    const int cells = static_cast<int>(shown_ * kBarCells);
    if (can_redraw_)
      absl::StrAppend(&line, "[", std::string(cells, '#'),
                      std::string(kBarCells - cells, '-'), "] ");
    absl::StrAppend(&line, static_cast<int>(shown_ * 100), "% in ");
  }
  line += ShortDuration(elapsed);
  if (std::optional<absl::Duration> left = estimate_.TimeLeft(elapsed)) {
    // The bar also allows for the stages that are still to be added.
    if (to_ < 1 && shown_ > 0)
      left = std::max(*left, elapsed * ((1 - shown_) / shown_));
    absl::StrAppend(&line, ", about ", ShortDuration(*left + absl::Seconds(1)),
                    " left");
  }
  if (stages_.empty()) return line;
  const Tasks& tasks = stages_[current_];
  std::vector<std::string> parts = {
      tasks.name,
      tasks.units.empty()
          ? ""
          : absl::StrCat(tasks.finished, " of ", tasks.count, " ", tasks.units),
      note_, tasks.DescribeSlowTask(elapsed)};
  std::erase(parts, "");
  return absl::StrCat(line, " (", absl::StrJoin(parts, ", "), ")");
}

void Progress::Draw() {
  // Output that went into a pipe, for example to `tee`, reaches the terminal a
  // moment later. Wait for it, so that it does not land inside the bar.
  if (std::exchange(printed_, false) && isatty(STDOUT_FILENO) == 0)
    absl::SleepFor(absl::Milliseconds(5));
  // The line is cut to the terminal's width, because "\r" cannot return to the
  // start of a line that has wrapped.
  std::cerr << absl::StrCat("\r", Line().substr(0, Columns() - 1), "\033[K");
  drawn_ = true;
}

}  // namespace tensorsift::sys
