// Splits a log by the process that wrote each line, finds the JSON of graphs in
// it, and passes the other lines to the traces that follow them.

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
#include "engine/graph/json_reader.h"
#include "engine/graph/platform.h"
#include "fuzz/import/backend_graph.h"
#include "fuzz/import/backend_trace.h"
#include "fuzz/import/frontend_graph.h"
#include "fuzz/import/frontend_trace.h"
#include "fuzz/import/legacy_trace.h"
#include "fuzz/import/log_line.h"

namespace tensorsift::importer {
namespace {

constexpr size_t kLongestGraph = 16 << 20;

// Whether the line may come from cuDNN or its frontend rather than from the
// program itself.
bool IsOfCudnn(absl::string_view line) {
  return absl::StrContains(line, "i! ") ||
         absl::StrContains(line, "! CuDNN (") ||
         absl::StrContains(line, "[cudnn_frontend]") ||
         absl::StrContains(line, "\"context\"");
}

using GraphCallback = absl::FunctionRef<void(const LoggedGraph&)>;

// Reads the lines that one process wrote to a log.
class ProcessLog {
 public:
  ProcessLog(Executions& executions, GraphCallback take, LogFacts& facts)
      : take_(take),
        facts_(facts),
        backend_(executions),
        frontend_(executions),
        legacy_(executions, take, facts) {}

  // Takes the line with this number. `is_cut` says that the line was too long,
  // and only its start is given.
  void TakeLine(int64_t number, absl::string_view line, bool is_cut) {
    has_only_own_output_ = has_only_own_output_ && !IsOfCudnn(line);
    constexpr absl::string_view kMark = "apiLog: type=json; val=";
    if (const size_t json = line.find(kMark); json != absl::string_view::npos) {
      TakeHeldJson();
      const absl::string_view text =
          absl::StripSuffix(line.substr(json + kMark.size()), ";");
      if (legacy_.MayHaveInnerGraph() && !is_cut) {
        held_json_ = {number, std::string(text)};
      } else {
        TakeBackendJson(number, text, is_cut);
      }
    } else if (const size_t graph = absl::StartsWith(line, "{\"")
                                        ? 0
                                        : line.find("{\"context\":");
               graph != absl::string_view::npos) {
      TakeFrontendJson(number, line.substr(graph), is_cut);
    } else if (absl::StrContains(line,
                                 "[cudnn_frontend] "
                                 "CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR")) {
      ++facts_.lowered_graphs;
      if (builds_begun_ > 0 || has_built_nodes_) ++facts_.lowered_by_graph_api;
      frontend_.TakeLowering(line, /*has_json=*/builds_begun_ > 0);
      builds_begun_ = std::max(builds_begun_ - 1, 0);
      has_built_nodes_ = false;
    } else if (absl::StrContains(line, "BUILD OP GRAPH")) {
      builds_begun_ += absl::StrContains(line, "ALL OK") ? 0 : 1;
    } else if (absl::StrContains(line, "[cudnn_frontend] ")) {
      facts_.has_frontend_lines = true;
      has_built_nodes_ = has_built_nodes_ || absl::StrContains(line, "Node");
      frontend_.TakeLine(line);
    } else if (!TakeIndented(number, line)) {
      TakeBackendLine(number, line);
    }
  }

  void Finish() {
    EndIndented();
    TakeHeldJson();
    facts_.is_cut_short = facts_.is_cut_short || backend_.EndsWithinRecord();
    backend_.Finish();
    legacy_.Finish();
  }

  // Whether all lines so far were the program's own output, and none cuDNN's.
  bool has_only_own_output() const { return has_only_own_output_; }

 private:
  // JSON that spans several lines, while it is being collected. It may turn out
  // to be the program's own output, so a line that does not look like JSON is
  // never added to it.
  struct Indented {
    int64_t first_line = 0;
    size_t prefix_length = 0;  // Of a launcher's prefix on each line.
    std::string text = "{";
  };

  static bool MayBeGraph(absl::string_view text) {
    return absl::StrContains(text, "\"context\"") ||
           absl::StrContains(text, "\"nodes\"");
  }

  // Takes the line if it starts or continues indented JSON, and returns whether
  // it did.
  bool TakeIndented(int64_t number, absl::string_view line) {
    if (indented_ && line.size() > indented_->prefix_length) {
      const absl::string_view body = line.substr(indented_->prefix_length);
      if (body == "}" || IsInsideJson(body)) {
        absl::StrAppend(&indented_->text, "\n", body);
        if (body == "}" || indented_->text.size() > kLongestGraph)
          EndIndented();
        return true;
      }
    }
    if (!absl::EndsWith(line, "{") || absl::StrContains(line, '"') ||
        (indented_ && indented_->prefix_length + 1 != line.size() &&
         MayBeGraph(indented_->text)))
      return false;
    EndIndented();
    indented_ = {number, line.size() - 1};
    return true;
  }

  void EndIndented() {
    if (const std::optional<Indented> json =
            std::exchange(indented_, std::nullopt))
      TakeFrontendJson(json->first_line, json->text,
                       json->text.size() > kLongestGraph);
  }

  // Parses the text of a graph, and notes whether it names attention.
  absl::StatusOr<nlohmann::json> Parse(absl::string_view text, bool is_cut) {
    if (is_cut)
      return CannotImport("its text is over 16 MiB, which is the limit");
    absl::StatusOr<nlohmann::json> json = ParseJson(text);
    if (!json.ok())
      return CannotImport("its JSON is cut short or garbled: ",
                          json.status().message());
    if (absl::StrContains(text, "SDPA")) facts_.has_attention = true;
    return json;
  }

  void TakeBackendLine(int64_t number, absl::string_view line) {
    const std::optional<RecordHeading> heading = HeadingIn(line);
    const std::optional<std::string> thread =
        held_json_ ? ThreadIn(line) : std::nullopt;
    if (thread && legacy_.IsInLegacyCall(*thread)) held_json_.reset();
    if (heading || thread) TakeHeldJson();
    backend_.TakeLine(line);
    legacy_.TakeLine(number, line);
    if (!heading || heading->level != 'I') return;
    facts_.has_backend_lines = true;
    is_executing_ = absl::StartsWith(heading->function, "cudnnBackendExecute");
  }

  void TakeHeldJson() {
    if (const auto json = std::exchange(held_json_, std::nullopt))
      TakeBackendJson(json->first, json->second, /*is_cut=*/false);
  }

  void TakeBackendJson(int64_t number, absl::string_view text, bool is_cut) {
    if (!is_executing_ && !absl::StrContains(text, "\"engine\":"))
      ++facts_.backend_json_graphs;
    const absl::StatusOr<nlohmann::json> json = Parse(text, is_cut);
    if (!json.ok()) return take_({number, json.status()});
    const nlohmann::json graph = json->contains("operationGraph")
                                     ? json->at("operationGraph")
                                     : nlohmann::json();
    facts_.has_attention = facts_.has_attention || IsLoweredAttention(graph);
    const LoggedGraph logged{number, ImportBackendGraph(graph),
                             OutlineOfBackend(graph)};
    backend_.TakeGraph(*json, logged.imported, logged.outline);
    take_(logged);
  }

  void TakeFrontendJson(int64_t number, absl::string_view text, bool is_cut) {
    // JSON that is no graph is ignored, unless it starts the file. The user
    // then meant it as a graph, and should learn why it is none.
    const bool starts_file = number == 1 && absl::StrContains(text, '"');
    if (!starts_file && !MayBeGraph(text)) return;
    ++facts_.frontend_json_graphs;
    const absl::StatusOr<nlohmann::json> json = Parse(text, is_cut);
    if (!json.ok()) {
      frontend_.TakeGraph(nullptr, json.status());
      take_({number, json.status()});
    } else if (json->contains("nodes")) {
      builds_begun_ = 0;
      NoteVersions(*json);
      const LoggedGraph logged{number, ImportFrontendGraph(*json)};
      frontend_.TakeGraph(*json, logged.imported);
      take_(logged);
    } else if (json->contains("context") || number == 1) {
      const char* why = json->contains("ops")
                            ? "it is a case already"
                            : "this JSON has no \"nodes\", so it is no graph";
      take_({number, CannotImport(why)});
    }
  }

  void NoteVersions(const nlohmann::json& graph) {
    const auto cudnn = graph.value("cudnn_backend_version", nlohmann::json());
    if (cudnn.is_string()) facts_.cudnn = cudnn;
    const auto frontend =
        graph.value("cudnn_frontend_version", nlohmann::json());
    if (frontend.is_number_unsigned())
      facts_.frontend = VersionText(frontend.get<int64_t>());
  }

  GraphCallback take_;
  LogFacts& facts_;
  BackendTrace backend_;
  FrontendTrace frontend_;
  LegacyTrace legacy_;
  std::optional<Indented> indented_;
  // The line's number and the text of a backend graph, until the end of its
  // record shows whether the program built it or a legacy call did.
  std::optional<std::pair<int64_t, std::string>> held_json_;
  // The number of calls of Graph::build_operation_graph that have begun and
  // have not yet logged their graph. Such calls may nest.
  int builds_begun_ = 0;
  // Whether the Graph API has logged a node since the last graph was lowered.
  bool has_built_nodes_ = false;
  // Whether the backend's current record is that of an execution.
  bool is_executing_ = false;
  bool has_only_own_output_ = true;
};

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
