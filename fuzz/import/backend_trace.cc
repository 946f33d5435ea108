// Splits the backend's log into records, and links each execution to its graph
// and plan.

#include "fuzz/import/backend_trace.h"

#include <utility>

#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "fuzz/import/log_line.h"

namespace tensorsift::importer {
namespace {

constexpr absl::string_view kExecute = "cudnnBackendExecute";
// The engines that are compiled at run time also log this record, as JSON,
// during a call of kExecute.
constexpr absl::string_view kExecuteAsJson =
    "cudnnBackendExecuteGraphVisualize";

// Returns the value of a field such as "engine_id: type=int; val=62;".
std::optional<int64_t> IntegerIn(absl::string_view field) {
  int64_t value = 0;
  if (absl::EndsWith(field, ";") &&
      absl::SimpleAtoi(TextBetween(field, "val=", ";").value_or(""), &value))
    return value;
  return std::nullopt;
}

absl::Status UnnamedExecution() {
  return CannotImport(
      "the log does not say which graph and plan were executed");
}

std::optional<LoggedPlan> PlanIn(const nlohmann::json& logged) {
  try {
    const nlohmann::json& engine = logged.at("engine");
    return LoggedPlan{engine.at("engineId"), engine.at("knobChoices")};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

void BackendTrace::TakeGraph(const nlohmann::json& logged,
                             const absl::StatusOr<Imported>& imported,
                             const std::optional<GraphOutline>& outline) {
  if (!logged.contains("operationGraph")) return;
  record_.graph = imported.ok() ? imported->Key() : "";
  if (imported.ok()) record_.imported = std::make_shared<Imported>(*imported);
  record_.why_not_imported = std::string(imported.status().message());
  const bool is_fully_described =
      imported.ok() && outline && outline->kind == GraphOutline::Kind::kOther;
  record_.outline = is_fully_described ? std::nullopt : outline;
  if (record_.function != kExecuteAsJson) return;
  record_.text_hash = absl::HashOf(logged.at("operationGraph").dump());
  record_.plan = PlanIn(logged);
}

void BackendTrace::TakeLine(absl::string_view line) {
  if (const auto field = FieldIn(line, "i! ")) return TakeField(*field);
  if (absl::StrContains(line, "w! Process=") ||
      absl::StrContains(line, "e! Process="))
    record_ = {};
  const std::optional<RecordHeading> heading = HeadingIn(line);
  if (!heading) return;
  // cuDNN cuts a record off at 64 KiB, before the line that ends it. Such a
  // record is dropped, because the JSON that follows describes the same
  // execution.
  if (record_.function == kExecute && heading->function == kExecuteAsJson)
    record_ = {};
  // End the previous record here if the line that names its thread is missing,
  // as in an excerpt of a log.
  if (!record_.function.empty()) EndRecord("");
  record_ = {std::string(heading->function)};
  if (absl::StartsWith(record_.function, kExecute) && !heading->version.empty())
    executions_.versions.insert(heading->version);
}

void BackendTrace::TakeField(absl::string_view line) {
  const absl::string_view field = absl::StripLeadingAsciiWhitespace(line);
  const size_t depth = line.size() - field.size();
  if (record_.graph_depth && depth > *record_.graph_depth) {
    // The values of scalars are left out of the hash, because they are set only
    // at execution.
    if (!absl::StartsWith(field, "value:"))
      record_.text_hash = absl::HashOf(record_.text_hash.value_or(0), field);
    return;
  }
  record_.graph_depth.reset();
  if (absl::StartsWith(field, "handle:")) {
    record_.has_arguments = true;
  } else if (absl::StartsWith(field, "Process=")) {
    has_whole_record_ = true;
    EndRecord(std::string(field.substr(0, field.find("; GPU="))));
  } else if (absl::EndsWith(field,
                            "CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:")) {
    record_.graph_depth = depth;
  } else if (absl::StartsWith(field, "engine_id:")) {
    if (const auto engine = IntegerIn(field)) record_.plan = {*engine};
  } else if (absl::StartsWith(field, "CUDNN_KNOB_TYPE_") && record_.plan) {
    if (const auto value = IntegerIn(field)) {
      record_.plan->knobs[std::string(field.substr(0, field.find(':')))] =
          *value;
    } else {
      record_.plan.reset();
    }
  } else if (absl::StartsWith(field, "status:")) {
    record_.declined = NamesRefusal(field);
  }
}

void BackendTrace::EndRecord(const std::string& thread_name) {
  const Record record = std::exchange(record_, {});
  Thread& thread = threads_[thread_name];
  for (const std::optional<uint64_t>& hash :
       {thread.text_hash, record.text_hash}) {
    if (!record.graph || !hash) continue;
    BackendHistory& history = executions_.backend[*hash];
    history.graphs.insert(*record.graph);
    history.outline = record.outline;
    history.imported = record.imported;
    history.why_not_imported = record.why_not_imported;
  }
  thread.text_hash = record.graph ? std::nullopt : record.text_hash;
  if (record.function != kExecute && record.function != kExecuteAsJson) return;
  if (record.declined) {
    thread.pending.reset();
    thread.has_uncounted_call = false;
  }
  // A record of kExecuteAsJson repeats the pending execution, so it replaces
  // that execution instead of counting as another.
  if (record.function == kExecute || thread_name.empty())
    CountPending(thread_name);
  if (record.text_hash && record.plan) {
    const absl::StatusOr<std::string> name = NameOfLoggedPlan(*record.plan);
    thread.pending = name.status().ok()
                         ? absl::StatusOr<Execution>({*record.text_hash, *name})
                         : name.status();
  }
  if (record.has_arguments) thread.has_uncounted_call = true;
}

void BackendTrace::CountPending(const std::string& thread_name) {
  Thread& thread = threads_[thread_name];
  if (std::exchange(thread.has_uncounted_call, false) && !thread.pending)
    thread.pending = UnnamedExecution();
  const auto execution = std::exchange(thread.pending, std::nullopt);
  if (!execution) return;
  if (holds_executions_) {
    held_ = execution;
  } else {
    Count(*execution, thread_name);
  }
}

absl::StatusOr<BackendTrace::Execution> BackendTrace::TakeExecution() {
  for (const auto& [name, thread] : threads_) CountPending(name);
  return std::exchange(held_, std::nullopt).value_or(UnnamedExecution());
}

void BackendTrace::Count(const absl::StatusOr<Execution>& execution,
                         const std::string& thread_name,
                         CudaGraph* cuda_graph) {
  int64_t& count =
      execution.ok()
          ? executions_.backend[execution->text_hash].executed[execution->plan]
          : executions_.unnamed[std::string(execution.status().message())];
  ++count;
  if (cuda_graph != nullptr) return cuda_graph->counts.push_back(&count);
  if (!execution.ok()) return;
  Thread& thread = threads_[thread_name];
  if (!IsSameGraph(thread.burst_text_hash, execution->text_hash))
    EndBurst(thread);
  thread.burst_text_hash = execution->text_hash;
  thread.text_hash_by_plan[execution->plan] = execution->text_hash;
  thread.burst.Add(execution->plan);
}

bool BackendTrace::IsSameGraph(uint64_t text_hash, uint64_t other) const {
  if (text_hash == other) return true;
  const auto first = executions_.backend.find(text_hash);
  const auto second = executions_.backend.find(other);
  return first != executions_.backend.end() &&
         second != executions_.backend.end() && first->second.imported &&
         !first->second.outline &&
         first->second.graphs == second->second.graphs;
}

void BackendTrace::EndBurst(Thread& thread) {
  const auto text_hashes = std::exchange(thread.text_hash_by_plan, {});
  for (const auto& [plan, count] : std::exchange(thread.burst, {}).Trials())
    executions_.backend[text_hashes.at(plan)].trials[plan] += count;
}

void BackendTrace::Finish() {
  // An unfinished record is used only if it has JSON. A line of JSON is
  // complete, while indented text that is cut short may lack some knobs.
  if (record_.graph) EndRecord("");
  // Each thread's last execution counts too, even if the program died in it.
  for (auto& [name, thread] : threads_) {
    CountPending(name);
    EndBurst(thread);
  }
}

}  // namespace tensorsift::importer
