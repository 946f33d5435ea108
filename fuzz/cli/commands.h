#ifndef TENSORSIFT_FUZZ_CLI_COMMANDS_H_
#define TENSORSIFT_FUZZ_CLI_COMMANDS_H_

// The commands, with their arguments parsed. Each returns the exit code.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/options.h"
#include "fuzz/cli/advice.h"
#include "fuzz/cli/exit_code.h"
#include "fuzz/generate/focus.h"
#include "fuzz/store/known_issue_files.h"
#include "fuzz/system/files.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

// What every command that runs cases takes.
struct EngineArguments {
  WorkerOptions worker;
  bool guarded = false;
  bool require_gpu = false;
  bool json = false;
  int gpus = 1;  // Or kAllGpus. It becomes the worker's list.
  std::vector<Path> known_issue_files;

  absl::StatusOr<KnownIssues> LoadKnownIssues(bool built_in = true) const {
    return tensorsift::LoadKnownIssues(built_in, known_issue_files,
                                       RunsJitOnly(worker.cudnn));
  }
};

struct FuzzArguments {
  EngineArguments engine;
  CampaignOptions campaign;
  Path out = "campaign";
  Path baseline;
  std::vector<Path> around;
  bool total = false;  // The time counts the folder's earlier runs too.
};
CommandResult FuzzCommand(const FuzzArguments& arguments);

struct ReplayArguments {
  EngineArguments engine;
  std::vector<Path> cases;
  std::string plans;  // Empty means the plan that the case names, or else all.
  int jobs = 1;
  bool timing = false;
};
CommandResult ReplayCommand(const ReplayArguments& arguments);

struct CheckArguments {
  std::vector<Path> cases;
  std::vector<Path> known_issue_files;
  AskedPlatform platform;
  WorkerOptions worker;
  bool json = false;
};
CommandResult CheckCommand(const CheckArguments& arguments);

struct OracleArguments {
  Path file;
  bool json = false;
  bool inputs = false;
};
CommandResult OracleCommand(const OracleArguments& arguments);

struct GenerateArguments {
  int64_t count = 0;
  Path out;
  std::vector<Focus> focuses;
  uint64_t seed = 0;
};
CommandResult GenerateCommand(const GenerateArguments& arguments);

struct ReduceArguments {
  EngineArguments engine;
  Path file;
  Path out;
  Path evidence;
};
CommandResult ReduceCommand(const ReduceArguments& arguments);

struct ExportArguments {
  EngineArguments engine;
  Path file;
  std::string language;
  Path out;
};
CommandResult ExportCommand(const ExportArguments& arguments);

struct ReportArguments {
  Path folder;
  Path out;
};
CommandResult ReportCommand(const ReportArguments& arguments);

struct MarkArguments {
  Path folder;
  std::string id;
  std::string status;
  std::string link;
  Path rule;
};
CommandResult MarkCommand(const MarkArguments& arguments);

struct GateArguments {
  EngineArguments engine;
  std::vector<Path> cases;
  bool only = false;
  bool host_only = false;
  std::optional<int64_t> suite;
  std::string plans;  // One of GatePlans, or empty.
  int jobs = 1;
  Path baseline;
  Path save;
  Path junit;
  Path markdown;
  Path html;
  std::optional<double> max_slowdown;  // In percent.
  Path keep;
  int shard = 0;
  int shards = 0;  // 0 for a whole gate.
};
CommandResult GateCommand(const GateArguments& arguments);

struct SupportArguments {
  EngineArguments engine;
  std::vector<std::string> ops;  // Empty means all.
  int jobs = 1;
};
CommandResult SupportCommand(const SupportArguments& arguments);

struct MergeArguments {
  Path out;
  std::vector<Path> folders;
  bool json = false;
};
CommandResult MergeCommand(const MergeArguments& arguments);

struct CompileArguments {
  WorkerOptions worker;
  std::vector<Path> cases;
  Path out;
  int jobs = 1;
};
CommandResult CompileCommand(const CompileArguments& arguments);

struct ImportArguments {
  std::vector<Path> logs;
  Path out;
  bool json = false;
  bool logs_are_kept = true;  // If not, their folder is named nowhere.
};
CommandResult ImportCommand(const ImportArguments& arguments);

struct CaptureArguments {
  std::vector<std::string> command;
  Path out;
  Path logs;  // Empty if they are not to be kept.
  bool json = false;
};
CommandResult CaptureCommand(const CaptureArguments& arguments);

struct ErrataArguments {
  EngineArguments engine;
  std::vector<Path> inputs;
  Path out;
  int jobs = 1;
};
CommandResult ErrataCommand(const ErrataArguments& arguments);

struct BisectArguments {
  EngineArguments engine;
  std::vector<Path> cases;
  std::string from = "9.1";
  std::string to = "latest";
  std::string plans;  // As in ReplayArguments.
  bool host_only = false;
};
CommandResult BisectCommand(const BisectArguments& arguments);

struct FormatArguments {
  Path file;
};
CommandResult FormatCommand(const FormatArguments& arguments);

struct SchemaArguments {};
CommandResult SchemaCommand(const SchemaArguments& arguments);

CommandResult DoctorCommand(const EngineArguments& arguments);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_COMMANDS_H_
