// Collects the records of legacy calls, joins each backward call to its forward
// call, and counts them.

#include "fuzz/import/legacy_trace.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "fuzz/import/legacy_functions.h"
#include "fuzz/import/log_line.h"
#include "fuzz/recorder/may_compute.h"

namespace tensorsift::importer {
namespace {

// A setting that is logged before the calls to which it applies.
struct EarlierSetting {
  absl::string_view function;
  const char* key;
};
constexpr auto kEarlierSettings = std::to_array<EarlierSetting>(
    {{"cudnnGetCTCLossWorkspaceSizeInternal", "isLabelDataOnDevice"},
     {"cudnnSetActivationDescriptorSwishBeta", "swish_beta"}});

}  // namespace

void LegacyTrace::TakeLine(int64_t number, absl::string_view line) {
  if (const std::optional<RecordHeading> heading = HeadingIn(line)) {
    EndRecord("");
    function_ = std::string(heading->function);
    const bool computes = recorder::MayCompute(function_);
    is_error_ = heading->level == 'E';
    is_refusal_ = false;
    if ((computes && heading->level != 'W') ||
        std::ranges::count(kEarlierSettings, heading->function,
                           &EarlierSetting::function) > 0)
      record_.emplace(std::string(heading->function), number, cuda_graph_);
    if (computes && !heading->version.empty())
      executions_.versions.insert(heading->version);
    return;
  }
  if (const std::optional<std::string> thread = ThreadIn(line))
    return EndRecord(*thread);
  if (!record_) return;
  const std::optional<absl::string_view> field =
      FieldIn(line, is_error_ ? "e! " : "i! ");
  if (!field) return;
  if (!is_error_) {
    record_->TakeField(*field);
  } else if (absl::StrContains(*field, "Error: ")) {
    is_refusal_ = NamesRefusal(*field);
  }
}

void LegacyTrace::EndRecord(const std::string& thread) {
  const std::string function = std::exchange(function_, "");
  if (record_ || absl::StrContains(function, "Convolution")) {
    in_legacy_call_.insert(thread);
  } else if (function == "cudnnBackendFinalize" ||
             function == "cudnnBackendExecute") {
    in_legacy_call_.erase(thread);
  }
  std::optional<LoggedCall> call = std::exchange(record_, std::nullopt);
  if (!call) return;
  const auto* setting = std::ranges::find(kEarlierSettings, call->function(),
                                          &EarlierSetting::function);
  if (is_error_) {
    if (is_refusal_) TakeRefusal(call->function(), thread);
  } else if (setting == kEarlierSettings.end()) {
    for (const auto& [key, value] : settings_) call->Add(key, value);
    TakeCall(*std::move(call), thread);
  } else if (std::string value = call->Value(setting->key); !value.empty()) {
    settings_[setting->key] = std::move(value);
  }
}

void LegacyTrace::TakeCall(LoggedCall call, const std::string& thread) {
  latest_series_.clear();
  if (const auto last = last_calls_.extract(thread);
      last && IsInnerCall(last.mapped().call, call))
    return;
  const SeriesPlace place = PlaceOf(call);
  // PyTorch runs its backward pass on another thread than its forward pass.
  const std::string key = place.link.empty()
                              ? thread
                              : thread.substr(0, thread.find(';')) + place.link;
  if (place.index > 0) {
    const auto found = waiting_.find(key);
    if (place.link.empty() || found == waiting_.end() ||
        found->second.calls.size() < place.index ||
        !AgreesWith(found->second.calls[0], call))
      return LeaveOut(call,
                      "its case needs the pass before it, which was not found "
                      "in the log or was left out");
  }
  Series& series = waiting_[key];
  if (series.calls.size() > place.index) {
    Count(series);
    if (series.calls.size() < place.index)
      return LeaveOut(call, "the pass before it was left out");
    series.calls.erase(series.calls.begin() + place.index, series.calls.end());
    series.counted = place.index;
  }
  const int64_t line = call.line();
  last_calls_.insert_or_assign(thread, LastCall{call, key});
  series.calls.push_back(std::move(call));
  latest_series_ = key;
  waiting_bytes_ -= std::exchange(series.bytes, 0);
  for (const LoggedCall& each : series.calls)
    series.bytes += sizeof(Series) + sizeof(LoggedCall) + each.bytes();
  waiting_bytes_ += series.bytes;

  // A program that never reuses an address would fill the memory. This is room
  // for about ten thousand forward calls, and the older half is given up.
  constexpr size_t kMostWaitingBytes = 16 << 20;
  for (int64_t span = line / 2; waiting_bytes_ > kMostWaitingBytes; span /= 2)
    CloseSeriesBefore(line - span);
}

void LegacyTrace::TakeRefusal(const std::string& function,
                              const std::string& thread) {
  const auto last = last_calls_.find(thread);
  if (last == last_calls_.end() ||
      !last->second.call.function().starts_with(function))
    return;
  if (const auto found = waiting_.find(last->second.series);
      found != waiting_.end()) {
    Series& series = found->second;
    if (series.calls.size() > series.counted &&
        series.calls.back().line() == last->second.call.line())
      series.calls.pop_back();
  }
  last_calls_.erase(last);
}

void LegacyTrace::Count(Series& series) {
  // If a backward call cannot be imported, the calls before it still may be.
  for (; series.calls.size() > series.counted; series.calls.pop_back()) {
    const absl::StatusOr<LegacyImport> made = ImportLegacyCalls(series.calls);
    if (!made.ok()) {
      LeaveOut(series.calls.back(), made.status().message());
      continue;
    }
    LegacyHistory& history = executions_.legacy[made->imported.Key()];
    ++history.executed[made->plan];
    const size_t calls = series.calls.size() - series.counted;
    history.calls += static_cast<int64_t>(calls);
    if (CudaGraph* graph = series.calls.back().cuda_graph()) {
      graph->counts.push_back(&history.executed[made->plan]);
      graph->counts.insert(graph->counts.end(), calls, &history.calls);
    }
    series.counted = series.calls.size();
    take_({series.calls[0].line(), made->imported});
    return;
  }
}

absl::StatusOr<LegacyImport> LegacyTrace::ImportLatestCall() const {
  const auto found = waiting_.find(latest_series_);
  if (found == waiting_.end() || found->second.calls.empty())
    return CannotImport("the call was left out");
  return ImportLegacyCalls(found->second.calls);
}

void LegacyTrace::LeaveOut(const LoggedCall& call, absl::string_view reason) {
  ++facts_.calls_left_out[absl::StrCat(call.function(), ": ", reason)];
}

void LegacyTrace::CloseSeriesBefore(int64_t line) {
  std::multimap<int64_t, Series> closed;  // In the order of the log.
  for (auto entry = waiting_.begin(); entry != waiting_.end();) {
    Series& series = entry->second;
    const int64_t first = series.calls.empty() ? 0 : series.calls[0].line();
    if (first >= line) {
      ++entry;
      continue;
    }
    waiting_bytes_ -= series.bytes;
    closed.emplace(first, std::move(series));
    entry = waiting_.erase(entry);
  }
  for (auto& [first, series] : closed) Count(series);
  std::erase_if(last_calls_, [&](const auto& entry) {
    return entry.second.call.line() < line;
  });
}

void LegacyTrace::Finish() {
  EndRecord("");
  CloseSeriesBefore(std::numeric_limits<int64_t>::max());
}

}  // namespace tensorsift::importer
