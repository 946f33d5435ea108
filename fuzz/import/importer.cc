// Removes repeats among the logged graphs, gives each its executed plans, and
// accounts for the calls that no case covers.

#include "fuzz/import/importer.h"

#include <algorithm>
#include <istream>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"
#include "engine/graph/topology.h"
#include "engine/ops/attention.h"
#include "fuzz/import/log_file.h"
#include "oracle/random.h"

namespace tensorsift::importer {

namespace {

// For attention with seeded dropout, returns a copy that also outputs the
// dropout mask, since the results can be checked only against the mask that
// cuDNN drew. Returns nothing for any other graph, or if the mask is already an
// output.
std::optional<Imported> WithMaskDumped(Imported imported) {
  Graph& graph = imported.graph;
  if (graph.api == Api::kLegacy || graph.ops.size() > 1 ||
      graph.ops[0].Get("dropout", 0.0) == 0 ||
      graph.ops[0].attributes.contains("mask_dump"))
    return std::nullopt;
  const Dims scores = ScoresShape(Topology(graph).nodes().front());
  graph.tensors.push_back({.name = "mask_dump",
                           .dim = scores,
                           .stride = PackedStrides(scores),
                           .output = true});
  graph.ops[0].attributes["mask_dump"] = graph.tensors.back().name;
  imported.assumed.insert(
      "dropout's mask is dumped, so that the values can be checked; the logged "
      "graph has a case of its own");
  return imported;
}

// Returns why a log that was read to its end is of no use, or "" if it is
// usable.
std::string WhyUnreadable(const LogFacts& facts, int64_t bytes,
                          bool has_graphs) {
  if (facts.is_utf16) return "it is UTF-16; save it as UTF-8";
  if (facts.has_too_many_processes)
    return "its lines seem to come from tens of thousands of processes; if "
           "they are numbered, take the numbers away";
  if (has_graphs || facts.has_backend_lines || facts.has_frontend_lines ||
      facts.lowered_graphs > 0)
    return "";
  return bytes == 0 ? "it is empty"
                    : "it has no line of cuDNN's. A log must be plain text, or "
                      "be packed with gzip or xz";
}

// Adds the entry to the list, merging it into one that has the same reason.
void AddTo(std::vector<LeftOut>& list, const LeftOut& entry) {
  const auto same = std::ranges::find(list, entry.reason, &LeftOut::reason);
  if (same == list.end()) return list.push_back(entry);
  same->count += entry.count;
  same->calls += entry.calls;
}

// Adds to `left_out` the graphs that the frontend lowered without logging their
// JSON. The backend logs every graph as JSON, so such a graph is lost only if
// the backend's logs have fewer graphs than the frontend lowered.
void AddGraphsWithoutJson(
    const std::vector<std::pair<std::string, LogFacts>>& logs,
    std::vector<LeftOut>& left_out) {
  int64_t lost = 0;
  for (const auto& [name, facts] : logs)
    lost += facts.lowered_graphs - facts.backend_json_graphs;
  const auto add = [&](const std::string& name, int64_t count,
                       const char* reason) {
    count = std::min(count, lost);
    if (count <= 0) return;
    AddTo(left_out, {reason, name, count});
    lost -= count;
  };
  for (const auto& [name, facts] : logs) {
    add(name, facts.lowered_by_graph_api - facts.frontend_json_graphs,
        "built through the frontend's Graph API and logged without JSON, as by "
        "a frontend that was compiled with "
        "CUDNN_FRONTEND_SKIP_JSON_LIB. The backend's log has every graph but "
        "attention");
    add(name,
        facts.lowered_graphs -
            std::max(facts.lowered_by_graph_api, facts.frontend_json_graphs),
        "built through the frontend's older interface, as PyTorch's "
        "convolutions are, which only the backend's log has");
  }
}

}  // namespace

absl::Status Importer::Read(const sys::Path& file,
                            absl::FunctionRef<void(int64_t)> on_progress) {
  LogFile source(file);
  std::istream log(&source);
  // The cases are shared with others, so they do not say where the log lay.
  const std::string name = file.filename();
  const int64_t earlier_graphs = graphs_;
  const LogFacts facts = ReadLog(
      log, executions_,
      [&](const LoggedGraph& graph) {
        Take(absl::StrCat(name, ":", graph.line), graph);
      },
      [&] { on_progress(source.bytes_read()); });
  logs_.emplace_back(name, facts);
  const std::string why =
      source.error().empty()
          ? WhyUnreadable(facts, source.bytes_read(), graphs_ > earlier_graphs)
          : source.error();
  if (why.empty()) {
    readable_logs_.insert(
        absl::StrCat(name, ", ", source.bytes_read(), " bytes"));
    return absl::OkStatus();
  }
  AddTo(unreadable_logs_, {"a log could not be read: " + why, name});
  return absl::InvalidArgumentError(
      absl::StrCat("could not read ", file.string(), ": ", why));
}

void Importer::Take(const std::string& place, const LoggedGraph& graph) {
  ++graphs_;
  if (graph.imported.ok()) {
    Keep(place, *graph.imported, *graph.imported);
    if (const std::optional<Imported> with_mask =
            WithMaskDumped(*graph.imported))
      Keep(place, *with_mask, *graph.imported);
    return;
  }
  const std::string reason(graph.imported.status().message());
  std::vector<Skipped>& alike = skipped_[reason];
  const auto same = std::ranges::find(alike, graph.outline, &Skipped::outline);
  if (same == alike.end()) {
    alike.push_back({{reason, place}, graph.outline});
  } else {
    ++same->entry.count;
  }
}

void Importer::Keep(const std::string& place, const Imported& imported,
                    const Imported& logged) {
  const std::string file_name =
      absl::StrFormat("%s_%012x.json", imported.graph.ops.front().name,
                      oracle::StableHash(imported.Key()) >> 16);
  if (!logged_as_.contains(file_name)) {
    const std::string note =
        absl::StrCat("Imported from ", place, ".",
                     imported.assumed.empty() ? "" : " Assumed: ",
                     absl::StrJoin(imported.assumed, "; "));
    cases_.push_back(
        {file_name, place, {note, imported.graph}, imported.assumed});
  }
  logged_as_[file_name].insert(logged.Key());
}

std::vector<LeftOut> Importer::WhatIsLeftOut(const CallCounts& calls) const {
  std::vector<LeftOut> left_out = unreadable_logs_;
  for (const auto& [name, facts] : logs_) {
    if (facts.is_cut_short)
      AddTo(left_out,
            {"a log is cut short, so later calls may be missing", name});
    for (const auto& [reason, count] : facts.calls_left_out)
      AddTo(left_out, {reason, name, count, count});
  }
  for (const auto& [reason, alike] : skipped_) {
    for (const auto& [entry, outline] : alike) {
      if (!executions_.HasFrontendGraphOf(outline)) AddTo(left_out, entry);
    }
  }
  AddGraphsWithoutJson(logs_, left_out);
  for (const auto& [reason, count] : calls.left_out) {
    const bool is_listed =
        std::ranges::count(left_out, reason, &LeftOut::reason) > 0;
    AddTo(left_out, {reason, "", is_listed ? 0 : count, count});
  }
  return left_out;
}

ImportResult Importer::Finish() const {
  std::map<std::string, PlanCounts> plans = executions_.PlansByGraph();
  CallCounts calls = executions_.Calls();
  ImportResult result{
      .graphs = graphs_,
      .cases = cases_,
      .run = {.logs = readable_logs_, .left_out = WhatIsLeftOut(calls)}};
  CapturedRun& run = result.run;
  bool has_backend_log = false;
  for (const auto& [name, facts] : logs_) {
    result.has_attention = result.has_attention || facts.has_attention;
    has_backend_log = has_backend_log || facts.has_backend_lines;
    if (!facts.cudnn.empty()) run.cudnn = facts.cudnn;
    if (!facts.frontend.empty()) run.frontend = facts.frontend;
  }
  if (!executions_.versions.empty())
    run.cudnn = absl::StrJoin(executions_.versions, ", ");
  if (!has_backend_log)
    run.assumed.insert(
        "the program calls no legacy function, which only the backend's log "
        "would show");

  for (auto& [file_name, place, made, assumed] : result.cases) {
    PlanCounts counts;
    for (const std::string& graph : logged_as_.at(file_name)) {
      for (const auto& [plan, count] : plans[graph]) counts[plan] += count;
    }
    for (const auto& [plan, count] : counts) made.used.push_back(plan);
    made.executions = RunsAfterAutotuning(counts);
    if (!counts.empty() && executions_.versions.size() == 1)
      made.used_on = *executions_.versions.begin();
    run.cases[file_name] = calls.by_graph[Imported{made.graph}.Key()];
    run.assumed.insert(assumed.begin(), assumed.end());
  }
  return result;
}

}  // namespace tensorsift::importer
