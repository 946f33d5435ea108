#include <iostream>
#include <map>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "engine/graph/case_json.h"
#include "engine/graph/layout.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/topology.h"
#include "engine/ops/attention.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/import/log_file.h"
#include "fuzz/import/log_reader.h"
#include "fuzz/system/progress.h"
#include "fuzz/system/stored_json.h"
#include "oracle/random.h"

namespace tensorsift {
namespace {

// Attention with seeded dropout can be compared only through the mask that
// cuDNN drew.
std::optional<Imported> WithMaskDumped(Imported imported) {
  Graph& graph = imported.graph;
  if (graph.ops.size() > 1 || graph.ops[0].Get("dropout", 0.0) == 0 ||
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

bool HaveSameShapes(const Graph& a, const Graph& b) {
  const auto shape = [](const Tensor& tensor) {
    return std::tie(tensor.type, tensor.dim, tensor.stride);
  };
  return std::ranges::equal(a.tensors, b.tensors, {}, shape, shape) &&
         std::ranges::equal(a.ops, b.ops, {}, &Op::name, &Op::name);
}

// The text of an earlier case with the plans of `made` added, or nothing if it
// has them all. Fails with the reason where that would undo or belie an edit.
absl::StatusOr<std::optional<std::string>> WithPlansOf(
    const Case& made, const std::string& text) {
  if (made.used.empty()) return std::nullopt;
  absl::StatusOr<Case> earlier = ParseCase(text);
  if (!earlier.ok())
    return Unfit("it is not a case (", earlier.status().message(), ")");
  PlanNames used(earlier->used.begin(), earlier->used.end());
  const bool has_plans = std::ranges::includes(used, made.used);
  const bool has_shapes = HaveSameShapes(earlier->graph, made.graph);
  const bool is_as_written = FormatCase(*earlier) == text;
  if (has_plans &&
      (earlier->executions >= made.executions || !has_shapes || !is_as_written))
    return std::nullopt;
  if (!has_shapes) return Unfit("its graph was changed");
  if (!is_as_written) return Unfit("it has comments or a layout of its own");
  if (!has_plans && !made.used_on.empty()) earlier->used_on = made.used_on;
  used.insert(made.used.begin(), made.used.end());
  earlier->used = {used.begin(), used.end()};
  earlier->executions = std::max(earlier->executions, made.executions);
  return FormatCase(*earlier);
}

class Importer {
 public:
  explicit Importer(const ImportArguments& arguments)
      : out_(arguments.out), logs_are_kept_(arguments.logs_are_kept) {}

  absl::Status Read(const Path& file,
                    absl::FunctionRef<void(int64_t)> on_progress) {
    LogFile source(file);
    std::istream log(&source);
    const std::string name = logs_are_kept_ ? file : file.filename();
    const LogFacts facts = ReadLog(
        log, executions_,
        [&](int64_t line, const absl::StatusOr<Imported>& imported) {
          const std::string place = absl::StrCat(name, ":", line);
          ++graphs_;
          if (!imported.ok())
            return Skip(place, std::string(imported.status().message()));
          Keep(place, *imported, *imported);
          if (const std::optional<Imported> twin = WithMaskDumped(*imported))
            Keep(place, *twin, *imported);
        },
        [&] { on_progress(source.bytes_read()); });
    if (facts.is_utf16)
      return absl::InvalidArgumentError(file.string() +
                                        " is UTF-16; save it as UTF-8");
    has_attention_ = has_attention_ || facts.has_attention;
    for (const auto& [function, calls] : facts.legacy_calls)
      Skip(name,
           absl::StrCat(function, " is a legacy function, and has no graph"),
           calls);
    if (facts.graphs_without_json > 0)
      Skip(name,
           "built through the frontend's older interface, as PyTorch's "
           "convolutions are, which only the backend's log has",
           facts.graphs_without_json);
    return source.status();
  }

  // After the last log, as any of them may name a graph's plans.
  absl::Status WriteCases() {
    std::map<std::string, PlanCounts> plans = executions_.PlansByGraph();
    warnings_ = executions_.Warnings();
    absl::Status status;
    for (const Found& found : found_) {
      PlanCounts counts;
      for (const std::string& graph : found.logged_as) {
        for (const auto& [plan, count] : plans[graph]) counts[plan] += count;
      }
      status.Update(Write(found, counts));
    }
    return status;
  }

  bool empty() const { return cases_.empty(); }

  nlohmann::json Report() const {
    nlohmann::json report = {{"graphs", graphs_},
                             {"cases", cases_},
                             {"skipped", nlohmann::json::array()},
                             {"warnings", nlohmann::json::array()}};
    for (const auto& [reason, skipped] : skipped_)
      report["skipped"].push_back({{"reason", reason},
                                   {"count", skipped.count},
                                   {"first", skipped.first}});
    if (!has_attention_)
      report["warnings"].push_back(
          "there is no attention in what was read. PyTorch prefers cuDNN's "
          "attention only above cuDNN 9.15, so an upgrade can switch it on: "
          "log again under sdpa_kernel(SDPBackend.CUDNN_ATTENTION)");
    for (const std::string& warning : warnings_)
      report["warnings"].push_back(warning);
    return report;
  }

 private:
  struct Found {
    Path file;
    std::string place;
    Imported imported;
    std::set<std::string> logged_as;  // The graphs whose plans it takes.
  };
  struct Skipped {
    std::string first;
    int64_t count = 0;
  };

  void Skip(const std::string& place, const std::string& reason,
            int64_t count = 1) {
    skipped_.try_emplace(reason, Skipped{place}).first->second.count += count;
  }

  // A twin is there to check the plans of the logged graph, so it has them too.
  void Keep(const std::string& place, const Imported& imported,
            const Imported& logged) {
    const Path file =
        out_ / absl::StrFormat("%s_%012x.json", imported.graph.ops.front().name,
                               StableHash(imported.Key()) >> 16);
    const auto [index, is_first] = indices_.try_emplace(file, found_.size());
    if (is_first) found_.push_back({file, place, imported});
    found_[index->second].logged_as.insert(logged.Key());
  }

  absl::Status Write(const Found& found, const PlanCounts& counts) {
    const std::set<std::string>& assumed = found.imported.assumed;
    Case made{.note = absl::StrCat("Imported from ", found.place, ".",
                                   assumed.empty() ? "" : " Assumed: ",
                                   absl::StrJoin(assumed, "; ")),
              .graph = found.imported.graph};
    // The other plans of a program that autotunes ran only to be timed.
    for (const auto& [plan, count] : counts) {
      made.used.push_back(plan);
      made.executions = std::max(made.executions, count);
    }
    if (!counts.empty() && executions_.versions.size() == 1)
      made.used_on = *executions_.versions.begin();
    const bool is_new = !Exists(found.file);
    nlohmann::json& entry =
        cases_.emplace_back(nlohmann::json{{"case", found.file.string()},
                                           {"from", found.place},
                                           {"new", is_new},
                                           {"updated", false},
                                           {"used", made.used},
                                           {"executions", made.executions},
                                           {"assumed", assumed}});
    if (is_new) {
      TS_RETURN_IF_ERROR(MakeFolder(out_));
      return WriteFile(found.file, FormatCase(made));
    }
    // The user may have put real values in place of those assumed.
    const absl::StatusOr<std::string> text = ReadFile(found.file);
    const absl::StatusOr<std::optional<std::string>> merged =
        text.ok() ? WithPlansOf(made, *text) : text.status();
    if (!merged.ok()) {
      warnings_.push_back(absl::StrCat(
          found.file.string(), " is left as it is, since ",
          merged.status().message(), ". To record the plans, add \"used\": ",
          entry["used"].dump(), " or delete it and import again"));
    }
    if (!merged.ok() || !*merged) return absl::OkStatus();
    TS_RETURN_IF_ERROR(WriteFile(found.file, **merged));
    entry["updated"] = true;
    return absl::OkStatus();
  }

  Path out_;
  bool logs_are_kept_;
  int64_t graphs_ = 0;
  bool has_attention_ = false;
  Executions executions_;
  std::vector<Found> found_;
  std::map<Path, size_t> indices_;  // Into `found_`.
  std::vector<std::string> warnings_;
  std::vector<nlohmann::json> cases_;
  std::map<std::string, Skipped> skipped_;  // By reason.
};

void PrintImport(const nlohmann::json& report) {
  const auto text = [](const nlohmann::json& value) {
    return Printable(value.get<std::string>());
  };
  int executed = 0;
  for (const nlohmann::json& made : report["cases"]) {
    std::cout << text(made["case"]);
    if (!made["new"])
      std::cout
          << (made["updated"]
                  ? " (already there; its plans or their count have grown)"
                  : " (already there, and left as it is)");
    std::cout << "\n";
    if (const nlohmann::json& used = made["used"]; !used.empty()) {
      ++executed;
      std::cout << "  used: " << text(used.front());
      if (used.size() > 1) std::cout << " and " << used.size() - 1 << " more";
      std::cout << "\n";
    }
    for (const nlohmann::json& assumed : made["assumed"])
      std::cout << "  assumed: " << text(assumed) << "\n";
  }
  for (const nlohmann::json& skipped : report["skipped"])
    std::cout << Paint("Not imported", Tone::kDoubtful) << " ("
              << skipped["count"] << ", first at " << text(skipped["first"])
              << "): " << text(skipped["reason"]) << "\n";
  std::cout << "Graphs read, repeats included: " << report["graphs"]
            << ". Cases: " << report["cases"].size()
            << ". With a plan that the program executed: " << executed << ".\n";
}

ExitCode ReadLogs(const std::vector<Path>& logs, Importer& importer) {
  Progress progress("import");
  std::vector<double> sizes;  // Zero for a pipe, which has none.
  for (const Path& log : logs) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(log, error);
    sizes.push_back(error ? 0 : static_cast<double>(size));
  }
  const Progress::Stage stage = progress.AddStage("", "logs", sizes);
  ExitCode exit_code = ExitCode::kClean;
  for (size_t i = 0; i < logs.size(); ++i) {
    stage.Report(i, 0);
    const absl::Status status = importer.Read(logs[i], [&](int64_t bytes) {
      const auto read = static_cast<double>(bytes);
      if (sizes[i] > 0) stage.Report(i, read / sizes[i]);
      progress.Annotate(absl::StrFormat(
          "%.0f MB of %s", read / 1e6, Printable(logs[i].filename().string())));
    });
    stage.Finish(i);
    if (status.ok()) continue;
    const auto pause = progress.Pause();
    exit_code = Worse(exit_code, Fail(status));
  }
  return exit_code;
}

}  // namespace

CommandResult ImportCommand(const ImportArguments& arguments) {
  Importer importer(arguments);
  ExitCode exit_code = ReadLogs(arguments.logs, importer);
  if (const absl::Status status = importer.WriteCases(); !status.ok())
    exit_code = Worse(exit_code, Fail(status));
  const nlohmann::json report = importer.Report();
  if (arguments.json) {
    std::cout << JsonLine(report);
  } else {
    PrintImport(report);
  }
  if (importer.empty() && exit_code == ExitCode::kClean)
    return absl::InvalidArgumentError(
        !arguments.logs_are_kept
            ? "the command built no graph of cuDNN's that could be imported"
            : "no graph could be imported. The frontend logs with "
              "CUDNN_FRONTEND_LOG_INFO=1 and CUDNN_FRONTEND_LOG_FILE=FILE, "
              "and cuDNN with CUDNN_LOGLEVEL_DBG=3 and "
              "CUDNN_LOGDEST_DBG=FILE");
  for (const std::string warning : report["warnings"]) {
    if (!importer.empty())
      std::cerr << "tensorsift: warning: " << Printable(warning) << "\n";
  }
  return exit_code;
}

}  // namespace tensorsift
