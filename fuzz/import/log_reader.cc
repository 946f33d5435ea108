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
#include "fuzz/import/log_line.h"

namespace tensorsift {
namespace {

constexpr size_t kLongestGraph = 16 << 20;

absl::Status TooLong() {
  return Unfit("its text is over 16 MiB, which is the limit");
}

// A function that is not known to be harmless is taken to compute, so that the
// calls which a later cuDNN adds are not passed over.
bool MayCompute(absl::string_view function) {
  if (function == "cudnnSetTensor") return true;
  absl::ConsumePrefix(&function, "cudnn");
  for (const char* start :
       {"Backend", "Build", "Create", "Derive", "Destroy", "Find",
        "GraphLibrary", "Init", "Make", "Query", "Restore"}) {
    if (absl::StartsWith(function, start)) return false;
  }
  return !absl::StrContains(function, "Get") &&
         !absl::StrContains(function, "Set") &&
         !absl::EndsWith(function, "VersionCheck");
}

// The name in "I! CuDNN (v91900 56) function cudnnConvolutionForward()
// called:". Empty for any other line.
std::string FunctionCalledIn(absl::string_view line) {
  constexpr absl::string_view kBefore = ") function ";
  if (!absl::StrContains(line, "I! CuDNN (") ||
      !absl::StrContains(line, kBefore) ||
      !absl::StrContains(line, "() called"))
    return "";
  line.remove_prefix(line.find(kBefore) + kBefore.size());
  return std::string(line.substr(0, line.find('(')));
}

// Whether the line may come from cuDNN or its frontend, and not from the
// program.
bool IsOfCudnn(absl::string_view line) {
  return absl::StrContains(line, "i! ") ||
         absl::StrContains(line, "! CuDNN (") ||
         absl::StrContains(line, "[cudnn_frontend]") ||
         absl::StrContains(line, "\"context\"");
}

using Take = absl::FunctionRef<void(const LoggedGraph&)>;

// The lines of one process.
class ProcessLog {
 public:
  ProcessLog(Executions& executions, Take take, LogFacts& facts)
      : take_(take),
        facts_(facts),
        backend_(executions),
        frontend_(executions) {}

  // `is_cut` says that only its start is given.
  void TakeLine(int64_t number, absl::string_view line, bool is_cut) {
    is_idle_ = is_idle_ && !IsOfCudnn(line);
    constexpr absl::string_view kBackend = "apiLog: type=json; val=";
    if (const size_t json = line.find(kBackend);
        json != absl::string_view::npos) {
      TakeGraph(number,
                absl::StripSuffix(line.substr(json + kBackend.size()), ";"),
                is_cut, /*of_backend=*/true);
    } else if (const size_t graph = absl::StartsWith(line, "{\"")
                                        ? 0
                                        : line.find("{\"context\":");
               graph != absl::string_view::npos) {
      TakeGraph(number, line.substr(graph), is_cut, /*of_backend=*/false);
    } else if (absl::StrContains(line,
                                 "[cudnn_frontend] "
                                 "CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR")) {
      ++facts_.lowered_graphs;
      facts_.lowered_by_graph_api +=
          builds_begun_ > 0 || has_built_nodes_ ? 1 : 0;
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
      backend_.TakeLine(line);
      if (const std::string function = FunctionCalledIn(line);
          !function.empty()) {
        facts_.has_backend_lines = true;
        is_executing_ = absl::StartsWith(function, "cudnnBackendExecute");
        if (MayCompute(function)) ++facts_.legacy_calls[function];
      }
    }
  }

  void Finish() {
    EndIndented();
    facts_.is_cut_short = facts_.is_cut_short || backend_.EndsWithinRecord();
    backend_.Finish();
  }

  // Whether it has taken only lines of the program's own.
  bool is_idle() const { return is_idle_; }

 private:
  // JSON that spans lines. It may turn out to be the program's own, so a line
  // that does not fit it is never taken.
  struct Indented {
    int64_t first_line = 0;
    size_t prefix_length = 0;
    std::string text = "{";
  };

  static bool MayBeGraph(absl::string_view text) {
    return absl::StrContains(text, "\"context\"") ||
           absl::StrContains(text, "\"nodes\"");
  }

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
      TakeGraph(json->first_line, json->text, json->text.size() > kLongestGraph,
                /*of_backend=*/false);
  }

  void TakeGraph(int64_t number, absl::string_view text, bool is_cut,
                 bool of_backend) {
    // A file that starts as JSON is told why it is no graph.
    const bool starts_file = number == 1 && absl::StrContains(text, '"');
    if (!of_backend && !starts_file && !MayBeGraph(text)) return;
    const auto take = [&](const nlohmann::json& logged,
                          const absl::StatusOr<Imported>& imported) {
      if (of_backend) {
        backend_.TakeGraph(logged, imported);
      } else {
        frontend_.TakeGraph(logged, imported);
      }
      const bool has_outline = of_backend && logged.contains("operationGraph");
      take_({number, imported,
             has_outline ? OutlineOfBackend(logged.at("operationGraph"))
                         : std::nullopt});
    };
    facts_.backend_json_graphs +=
        of_backend && !is_executing_ && !absl::StrContains(text, "\"engine\":")
            ? 1
            : 0;
    facts_.frontend_json_graphs += of_backend ? 0 : 1;
    if (is_cut) return take(nullptr, TooLong());
    const absl::StatusOr<nlohmann::json> json = ParseJson(text);
    if (!json.ok())
      return take(nullptr, Unfit("its JSON is cut short or garbled: ",
                                 json.status().message()));
    facts_.has_attention =
        facts_.has_attention || absl::StrContains(text, "SDPA");
    if (of_backend) {
      const nlohmann::json graph = json->contains("operationGraph")
                                       ? json->at("operationGraph")
                                       : nlohmann::json();
      facts_.has_attention =
          facts_.has_attention || IsAttentionTakenApart(graph);
      take(*json, ImportBackendGraph(graph));
    } else if (json->contains("nodes")) {
      builds_begun_ = 0;
      NoteVersions(*json);
      take(*json, ImportFrontendGraph(*json));
    } else if (json->contains("context") || number == 1) {
      take_({number,
             Unfit(json->contains("ops")
                       ? "it is a case already"
                       : "this JSON has no \"nodes\", so it is no graph")});
    }
  }

  void NoteVersions(const nlohmann::json& graph) {
    if (const auto cudnn =
            graph.value("cudnn_backend_version", nlohmann::json());
        cudnn.is_string())
      facts_.cudnn = cudnn;
    if (const auto frontend =
            graph.value("cudnn_frontend_version", nlohmann::json());
        frontend.is_number_unsigned())
      facts_.frontend = VersionText(frontend.get<int64_t>());
  }

  Take take_;
  LogFacts& facts_;
  BackendTrace backend_;
  FrontendTrace frontend_;
  std::optional<Indented> indented_;
  // Calls of Graph::build_operation_graph, which may nest, that have yet to log
  // their graph.
  int builds_begun_ = 0;
  // Whether the Graph API has logged a node since the last graph was lowered.
  bool has_built_nodes_ = false;
  bool is_executing_ = false;  // The backend's record is of an execution.
  bool is_idle_ = true;
};

class LogReader {
 public:
  LogReader(std::istream& log, Executions& executions, Take take)
      : log_(log), executions_(executions), take_(take) {}

  LogFacts Read(absl::FunctionRef<void()> on_progress) {
    constexpr int64_t kLinesPerReport = 1 << 10;
    while (!facts_.has_too_many_processes && NextLine()) {
      if (number_ % kLinesPerReport == 0) on_progress();
      if (number_ == 0) facts_.is_utf16 = IsUtf16(line_);
      const std::string rank = RankOf(line_);
      // A progress bar ends its lines with a carriage return alone.
      for (absl::string_view part : absl::StrSplit(line_, '\r'))
        Route(rank, part);
      // cuDNN ends each line that it writes. A line that holds JSON, or that
      // ends a record, shows by itself whether it is whole.
      if (log_.eof() && IsOfCudnn(line_) && !absl::StrContains(line_, "{\"") &&
          !absl::EndsWith(line_, "."))
        facts_.is_cut_short = true;
    }
    for (auto& [rank, process] : processes_) process.Finish();
    return facts_;
  }

 private:
  // A launcher may mix the lines of its processes.
  void Route(const std::string& rank, absl::string_view line) {
    ++number_;
    if (!processes_.contains(rank)) {
      if (number_ > 1 && !IsOfCudnn(line) && !absl::EndsWith(line, "{")) return;
      MakeRoomForProcess();
    }
    processes_.try_emplace(rank, executions_, take_, facts_)
        .first->second.TakeLine(number_, line, cut_);
  }

  // A program that numbers its own lines seems to have a process for each.
  void MakeRoomForProcess() {
    constexpr size_t kMostProcesses = 1 << 15;
    if (processes_.size() < 2 * kMostProcesses) return;
    std::erase_if(processes_,
                  [](const auto& entry) { return entry.second.is_idle(); });
    facts_.has_too_many_processes = processes_.size() > kMostProcesses;
  }

  // Keeps the start of a line that is too long.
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
  Take take_;
  std::map<std::string, ProcessLog> processes_;  // By rank.
  std::vector<char> buffer_ = std::vector<char>(kLongestGraph + 1);
  std::string without_colours_;
  absl::string_view line_;
  bool cut_ = false;
  int64_t number_ = 0;
  LogFacts facts_;
};

}  // namespace

LogFacts ReadLog(std::istream& log, Executions& executions, Take take,
                 absl::FunctionRef<void()> on_progress) {
  return LogReader(log, executions, take).Read(on_progress);
}

}  // namespace tensorsift
