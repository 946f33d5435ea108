// Finds the JSON of graphs among a process's lines, and passes the other lines
// to the traces that follow them.

#include "fuzz/import/process_log.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "engine/graph/json_reader.h"
#include "engine/graph/platform.h"
#include "fuzz/import/backend_graph.h"
#include "fuzz/import/frontend_graph.h"
#include "fuzz/import/log_line.h"

namespace tensorsift::importer {

namespace {

bool MayBeGraph(absl::string_view text) {
  return absl::StrContains(text, "\"context\"") ||
         absl::StrContains(text, "\"nodes\"");
}

}  // namespace

bool IsOfCudnn(absl::string_view line) {
  return absl::StrContains(line, "i! ") ||
         absl::StrContains(line, "! CuDNN (") ||
         absl::StrContains(line, "[cudnn_frontend]") ||
         absl::StrContains(line, "\"context\"");
}

void ProcessLog::TakeLine(int64_t number, absl::string_view line, bool is_cut) {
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
  } else if (const size_t graph =
                 absl::StartsWith(line, "{\"") ? 0 : line.find("{\"context\":");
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

void ProcessLog::Finish() {
  EndIndented();
  TakeHeldJson();
  facts_.is_cut_short = facts_.is_cut_short || backend_.EndsWithinRecord();
  backend_.Finish();
  legacy_.Finish();
}

bool ProcessLog::TakeIndented(int64_t number, absl::string_view line) {
  if (indented_ && line.size() > indented_->prefix_length) {
    const absl::string_view body = line.substr(indented_->prefix_length);
    if (body == "}" || IsInsideJson(body)) {
      absl::StrAppend(&indented_->text, "\n", body);
      if (body == "}" || indented_->text.size() > kLongestGraph) EndIndented();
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

void ProcessLog::EndIndented() {
  if (const std::optional<Indented> json =
          std::exchange(indented_, std::nullopt))
    TakeFrontendJson(json->first_line, json->text,
                     json->text.size() > kLongestGraph);
}

absl::StatusOr<nlohmann::json> ProcessLog::Parse(absl::string_view text,
                                                 bool is_cut) {
  if (is_cut)
    return CannotImport("its text is over 16 MiB, which is the limit");
  absl::StatusOr<nlohmann::json> json = ParseJson(text);
  if (!json.ok())
    return CannotImport("its JSON is cut short or garbled: ",
                        json.status().message());
  if (absl::StrContains(text, "SDPA")) facts_.has_attention = true;
  return json;
}

void ProcessLog::TakeBackendLine(int64_t number, absl::string_view line) {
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

void ProcessLog::TakeHeldJson() {
  if (const auto json = std::exchange(held_json_, std::nullopt))
    TakeBackendJson(json->first, json->second, /*is_cut=*/false);
}

void ProcessLog::TakeBackendJson(int64_t number, absl::string_view text,
                                 bool is_cut) {
  if (!is_executing_ && !absl::StrContains(text, "\"engine\":"))
    ++facts_.backend_json_graphs;
  const absl::StatusOr<nlohmann::json> json =
      Parse(WithQuotedNonFinites(text), is_cut);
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

void ProcessLog::TakeFrontendJson(int64_t number, absl::string_view text,
                                  bool is_cut) {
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

void ProcessLog::NoteVersions(const nlohmann::json& graph) {
  const auto cudnn = graph.value("cudnn_backend_version", nlohmann::json());
  if (cudnn.is_string()) facts_.cudnn = cudnn;
  const auto frontend = graph.value("cudnn_frontend_version", nlohmann::json());
  if (frontend.is_number_unsigned())
    facts_.frontend = VersionText(frontend.get<int64_t>());
}

}  // namespace tensorsift::importer
