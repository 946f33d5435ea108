// Splits a log into lines, and those by the process that wrote each.

#include "fuzz/import/log_reader.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "engine/graph/case_text.h"
#include "fuzz/import/log_line.h"
#include "fuzz/import/process_log.h"

namespace tensorsift::importer {
namespace {

// Reads a log's lines, and passes each to the ProcessLog of the process that
// wrote it.
class LogReader {
 public:
  LogReader(std::istream& log, Executions& executions, GraphCallback take)
      : log_(log), executions_(executions), take_(take) {}

  LogFacts Read(absl::FunctionRef<void()> on_progress) {
    constexpr int64_t kLinesPerReport = 1 << 10;
    while (!facts_.has_too_many_processes && NextLine()) {
      if (number_ % kLinesPerReport == 0) on_progress();
      if (number_ == 0) facts_.is_utf16 = IsUtf16(line_);
      const std::string rank = RankOf(line_);
      // A progress bar ends its lines with only a carriage return.
      for (absl::string_view part : absl::StrSplit(line_, '\r'))
        Dispatch(rank, part);
      // cuDNN ends each line with a newline, so a last line without one shows
      // that the log is cut short. The exceptions are a line of JSON, whose
      // parsing shows whether it is complete, and the final line of a record.
      if (log_.eof() && IsOfCudnn(line_) && !absl::StrContains(line_, "{\"") &&
          !absl::EndsWith(line_, "."))
        facts_.is_cut_short = true;
    }
    for (auto& [rank, process] : processes_) process.Finish();
    return facts_;
  }

 private:
  // Passes a line to the log of its process, since a launcher may interleave
  // the lines of several.
  void Dispatch(const std::string& rank, absl::string_view line) {
    ++number_;
    if (!processes_.contains(rank)) {
      if (number_ > 1 && !IsOfCudnn(line) && !absl::EndsWith(line, "{")) return;
      MakeRoomForProcess();
    }
    processes_.try_emplace(rank, executions_, take_, facts_)
        .first->second.TakeLine(number_, line, cut_);
  }

  // Limits the number of processes by forgetting those with no line of cuDNN's.
  // A program that numbers its own lines seems to have a process for each line.
  void MakeRoomForProcess() {
    constexpr size_t kMostProcesses = 1 << 15;
    if (processes_.size() < 2 * kMostProcesses) return;
    std::erase_if(processes_, [](const auto& entry) {
      return entry.second.has_only_own_output();
    });
    facts_.has_too_many_processes = processes_.size() > kMostProcesses;
  }

  // Reads the next line into `line_`, and returns false at the end of the log.
  // Of a line that is too long, only the start is kept and `cut_` is set.
  bool NextLine() {
    log_.getline(buffer_.data(), std::ssize(buffer_));
    if (log_.gcount() == 0) return false;
    cut_ = log_.fail() && !log_.bad();
    line_ = absl::string_view(buffer_.data(),
                              log_.gcount() - (log_.good() ? 1 : 0));
    if (absl::StrContains(line_, '\x1b'))
      line_ = without_colours_ = WithoutColours(line_);
    line_ = absl::StripTrailingAsciiWhitespace(
        absl::StripPrefix(line_, "\xef\xbb\xbf"));
    if (cut_) {
      log_.clear();
      log_.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    }
    return true;
  }

  std::istream& log_;
  Executions& executions_;
  GraphCallback take_;
  std::map<std::string, ProcessLog> processes_;  // By rank.
  std::vector<char> buffer_ = std::vector<char>(kLongestGraph + 1);
  std::string without_colours_;
  absl::string_view line_;
  bool cut_ = false;
  int64_t number_ = 0;
  LogFacts facts_;
};

}  // namespace

LogFacts ReadLog(std::istream& log, Executions& executions, GraphCallback take,
                 absl::FunctionRef<void()> on_progress) {
  return LogReader(log, executions, take).Read(on_progress);
}

}  // namespace tensorsift::importer
