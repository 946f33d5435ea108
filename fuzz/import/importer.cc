// Removes repeats among the logged graphs, gives each its executed plans, and
// accounts for the calls that no case covers.

#include "fuzz/import/importer.h"

#include <algorithm>
#include <cmath>
#include <istream>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"
#include "engine/graph/topology.h"
#include "engine/ops/attention.h"
#include "fuzz/import/case_name.h"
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
    const std::deque<std::pair<std::string, LogFacts>>& logs,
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

std::string ShortHash(const std::string& key) {
  return absl::StrFormat("%012x", oracle::StableHash(key) >> 16);
}

// Adds a case, or adds to the same one from another execution. `identity` tells
// it from other cases.
ImportedCase& AddCase(const std::string& place, const Imported& imported,
                      const std::string& identity, const CaseUse& use,
                      int64_t calls, ImportResult& result) {
  const std::string file_name = absl::StrCat(FileStemOf(imported.graph), "_",
                                             ShortHash(identity), ".json");
  if (!result.run.cases.contains(file_name)) {
    std::set<std::string> assumed = imported.assumed;
    assumed.insert(imported.assumed_values.begin(),
                   imported.assumed_values.end());
    const std::string note = absl::StrCat(
        "Imported from ", place, ".",
        assumed.empty() ? "" : " Assumed: ", absl::StrJoin(assumed, "; "));
    result.cases.push_back({file_name, place, {note, imported.graph}, assumed});
    result.run.assumed.merge(assumed);
  }
  result.run.cases[file_name] += calls;
  CaseUse& sum = result.run.uses[file_name];
  sum.graph = use.graph;
  sum.Add(use);
  ImportedCase& made =
      *std::ranges::find(result.cases, file_name, &ImportedCase::file_name);
  made.test_case.used = sum.Plans();
  made.test_case.executions = sum.Runs();
  return made;
}

// Returns the part of `count` between two shares of it. The parts of adjacent
// ranges add up to the whole.
int64_t PartOf(int64_t count, double from, double to) {
  const auto whole = static_cast<double>(count);
  return std::llround(whole * to) - std::llround(whole * from);
}

// Adds the case of an execution whose tensors were kept. It stands for no call,
// because the case with generated data does.
void AddCaseWithValues(const KeptExecution& kept, PlanUse use,
                       ImportResult& result) {
  if (!use.tried.contains(kept.plan)) use.kept.try_emplace(kept.plan);
  for (auto& [plan, runs] : use.kept) runs = 0;
  ImportedCase& made =
      AddCase("the running program", kept.imported,
              absl::StrCat(kept.imported.Key(), kept.values_hash),
              {use, ShortHash(kept.graph)}, 0, result);
  made.values_file = kept.values_file;
  made.non_finite_tensor = kept.non_finite_tensor;
  made.test_case.data.values_file =
      sys::Path(made.file_name).replace_extension(".safetensors");
  if (!kept.non_finite_tensor.empty()) made.test_case.run.plan = kept.plan;
}

}  // namespace

ProcessLog& Importer::Follow(const std::string& name) {
  FollowedLog& log = followed_logs_.emplace_back();
  log.take = [this, name](const LoggedGraph& graph) {
    Take(absl::StrCat(name, ":", graph.line), graph);
  };
  return log.reader.emplace(executions_, log.take,
                            logs_.emplace_back(name, LogFacts()).second);
}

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
    run_.logs.insert(absl::StrCat(name, ", ", source.bytes_read(), " bytes"));
    return absl::OkStatus();
  }
  AddTo(unreadable_logs_, {"a log could not be read: " + why, name});
  return absl::InvalidArgumentError(
      absl::StrCat("could not read ", file.string(), ": ", why));
}

void Importer::Take(const std::string& place, const LoggedGraph& graph) {
  ++graphs_;
  if (graph.imported.ok()) {
    if (keys_.insert(graph.imported->Key()).second)
      distinct_graphs_.push_back({place, *graph.imported});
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

void Importer::AddCasesOf(const FirstSeen& logged, bool is_seen_aligned,
                          const PlanUse& use, int64_t calls,
                          ImportResult& result) const {
  const std::string key = logged.imported.Key();
  std::vector<Variant> variants = observations_.VariantsOf(key);
  if (variants.empty()) variants = {{logged.imported}};
  double from = 0;
  for (auto& [imported, share] : variants) {
    if (is_seen_aligned) imported.assumed.erase(kAssumedAlignment);
    CaseUse part{use, ShortHash(key)};
    for (auto& [plan, runs] : part.kept)
      runs = PartOf(runs, from, from + share);
    AddCase(logged.place, imported, imported.Key(), part,
            PartOf(calls, from, from + share), result);
    if (const std::optional<Imported> with_mask = WithMaskDumped(imported))
      AddCase(logged.place, *with_mask, with_mask->Key(), part, 0, result);
    from += share;
  }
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

ImportResult Importer::Finish() {
  executions_.CountReplays();
  std::map<std::string, PlanUse> uses = executions_.PlansByGraph();
  CallCounts calls = executions_.Calls();
  ImportResult result{
      .graphs = graphs_,
      .run = run_,
      .first_non_finite_input = observations_.first_non_finite_input()};
  CapturedRun& run = result.run;
  run.left_out = WhatIsLeftOut(calls);
  bool has_backend_log = !followed_logs_.empty();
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

  const std::set<std::string> aligned = executions_.GraphsSeenAligned();
  for (const FirstSeen& logged : distinct_graphs_) {
    const std::string key = logged.imported.Key();
    AddCasesOf(logged, aligned.contains(key), uses[key], calls.by_graph[key],
               result);
  }
  for (KeptExecution kept : observations_.kept()) {
    if (aligned.contains(kept.graph))
      kept.imported.assumed.erase(kAssumedAlignment);
    AddCaseWithValues(kept, uses[kept.graph], result);
  }
  for (ImportedCase& made : result.cases) {
    if (!made.test_case.used.empty() && executions_.versions.size() == 1)
      made.test_case.used_on = *executions_.versions.begin();
  }
  return result;
}

}  // namespace tensorsift::importer
