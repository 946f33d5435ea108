// Feeds the recorder's records to the same readers that import a log, and asks
// them which graph each call belongs to.

#include "fuzz/import/recorded_process.h"

#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "engine/graph/platform.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::importer {

RecordedProcess::RecordedProcess(Importer& importer, const sys::Path& logs,
                                 uint64_t id, Values values)
    : importer_(importer),
      values_(values),
      frontend_path_(logs / absl::StrCat("frontend.", id, ".log")),
      backend_path_(logs / absl::StrCat("backend.", id, ".log")),
      backend_(importer.Follow(backend_path_.filename())),
      frontend_(importer.Follow(frontend_path_.filename())) {
  backend_.backend().HoldExecutions();
}

absl::StatusOr<std::string> RecordedProcess::Take(
    const recorder::Header& header, std::string bytes) {
  using enum recorder::Kind;
  CapturedRun& run = importer_.run();
  switch (header.kind) {
    case kLibraries:
      TakeLibraries(header.number, bytes);
      break;
    case kBuilt:
      run.built_plans += static_cast<int64_t>(header.call);
      run.build_seconds += static_cast<double>(header.number) / 1e9;
      break;
    case kLog:
      TakeRecords(bytes, header.capture);
      break;
    case kDescribeLegacy:
      TakeRecords(bytes, header.capture);
      return DescribeLegacyCall();
    case kDescribePlan:
      // A plan that is put into a CUDA graph is described as one that is
      // executed.
      TakeRecords(absl::StrReplaceAll(
                      bytes, {{"BackendPopulateCudaGraph", "BackendExecute"}}),
                  0);
      return DescribePlan();
    case kReplayed:
      if (CudaGraph* graph = CudaGraphOf(header.capture)) ++graph->launches;
      break;
    case kLeftOut:
      importer_.LeaveOutCall(bytes);
      break;
    case kAssumed:
      run.assumed.insert(std::move(bytes));
      break;
    default:
      if (const auto call = calls_.find(header.call); call != calls_.end())
        TS_RETURN_IF_ERROR(TakeAbout(call->second, header, std::move(bytes)));
  }
  return "";
}

absl::Status RecordedProcess::TakeAbout(const Call& call,
                                        const recorder::Header& header,
                                        std::string bytes) {
  using enum recorder::Kind;
  if (header.kind == kExecuted)
    backend_.backend().Count(call.execution, absl::StrCat(header.number),
                             CudaGraphOf(header.capture));
  if (call.buffers == nullptr) return absl::OkStatus();
  Observations& observations = importer_.observations();
  if (header.kind == kGotNonFinite)
    observations.TakeNonFiniteInput(*call.buffers);
  if (header.kind == kTensors)
    return observations.TakeTensors(
        *call.buffers, call.execution->plan, bytes,
        header.number == 0 ? std::nullopt
                           : std::optional<size_t>(header.number - 1));
  if (header.kind == kParameters)
    observations.TakeParameters(call.buffers, std::move(bytes));
  return absl::OkStatus();
}

void RecordedProcess::TakeRecords(absl::string_view records, uint64_t capture) {
  backend_.legacy().set_cuda_graph(CudaGraphOf(capture));
  for (const absl::string_view line :
       absl::StrSplit(records, '\n', absl::SkipEmpty()))
    backend_.TakeLine(++backend_lines_, line, /*is_cut=*/false);
}

void RecordedProcess::FollowFrontend() {
  std::ifstream log(frontend_path_);
  log.seekg(frontend_bytes_);
  // A last line without its newline is still being written.
  for (std::string line; std::getline(log, line) && !log.eof();) {
    frontend_bytes_ += std::ssize(line) + 1;
    frontend_.TakeLine(++frontend_lines_, line, /*is_cut=*/false);
  }
}

void RecordedProcess::TakeLibraries(uint64_t version, absl::string_view paths) {
  has_cudnn_ = true;
  importer_.executions().versions.insert(
      VersionText(static_cast<int64_t>(version)));
  for (const absl::string_view path :
       absl::StrSplit(paths, '\n', absl::SkipEmpty())) {
    importer_.run().library_folders.insert(
        sys::RealPath(std::string(path)).parent_path());
  }
}

std::string RecordedProcess::DescribePlan() {
  FollowFrontend();
  const absl::StatusOr<BackendTrace::Execution> execution =
      backend_.backend().TakeExecution();
  if (!execution.ok()) return Answer(execution, nullptr);
  return Answer(execution, importer_.executions()
                               .GraphOf(execution->text_hash, execution->plan)
                               .get());
}

std::string RecordedProcess::DescribeLegacyCall() {
  // Each thread reports on a legacy call before it makes the next one.
  constexpr size_t kMostThreads = 256;
  legacy_calls_.push_back(last_call_ + 1);
  if (legacy_calls_.size() > kMostThreads) {
    calls_.erase(legacy_calls_.front());
    legacy_calls_.pop_front();
  }
  const absl::StatusOr<LegacyImport> made =
      backend_.legacy().ImportLatestCall();
  if (!made.ok()) return Answer(made.status(), nullptr);
  return Answer(BackendTrace::Execution{.plan = made->plan}, &made->imported);
}

std::string RecordedProcess::Answer(
    absl::StatusOr<BackendTrace::Execution> execution,
    const Imported* imported) {
  Call& call = calls_[++last_call_] = {std::move(execution)};
  std::vector<recorder::Buffer> list;
  if (imported != nullptr) {
    const bool is_kept = importer_.observations().HasTensorsOf(imported->Key());
    call.buffers = std::make_shared<CallBuffers>(
        *imported, is_kept ? Values::kNone : values_);
    list = call.buffers->List();
    if (!call.buffers->shortfall().empty())
      importer_.run().assumed.insert(call.buffers->shortfall());
  }
  const recorder::Header header{.call = last_call_,
                                .bytes = list.size() * sizeof(list[0])};
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header))
      .append(reinterpret_cast<const char*>(list.data()), header.bytes);
}

CudaGraph* RecordedProcess::CudaGraphOf(uint64_t capture) {
  if (capture == 0) return nullptr;
  CudaGraph*& graph = cuda_graphs_[capture];
  if (graph == nullptr)
    graph = &importer_.executions().cuda_graphs.emplace_back();
  return graph;
}

std::vector<sys::Path> RecordedProcess::LogFiles() const {
  // A process that has linked cuDNN statically may connect for another reason.
  if (!has_cudnn_) return {frontend_path_};
  return {frontend_path_, backend_path_};
}

void RecordedProcess::Finish() {
  FollowFrontend();
  frontend_.Finish();
  backend_.Finish();
}

}  // namespace tensorsift::importer
