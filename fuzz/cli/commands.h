#ifndef TENSORSIFT_FUZZ_CLI_COMMANDS_H_
#define TENSORSIFT_FUZZ_CLI_COMMANDS_H_

// The commands, with their arguments parsed. Each settles in the account what
// it was given, and returns the error that ended it, if one did.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/options.h"
#include "fuzz/cli/account.h"
#include "fuzz/cli/advice.h"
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
    return tensorsift::LoadKnownIssues(built_in, known_issue_files);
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
absl::Status FuzzCommand(const FuzzArguments& arguments, Account& account);

struct ReplayArguments {
  EngineArguments engine;
  std::vector<Path> cases;
  std::string plans;  // Empty means the plan that the case names, or else all.
  int jobs = 1;
  bool timing = false;
  bool host_only = false;
};
absl::Status ReplayCommand(const ReplayArguments& arguments, Account& account);

struct CheckArguments {
  std::vector<Path> cases;
  std::vector<Path> known_issue_files;
  AskedPlatform platform;
  WorkerOptions worker;
  bool json = false;
};
absl::Status CheckCommand(const CheckArguments& arguments, Account& account);

struct OracleArguments {
  Path file;
  bool json = false;
  bool inputs = false;
};
absl::Status OracleCommand(const OracleArguments& arguments, Account& account);

struct GenerateArguments {
  int64_t count = 0;
  Path out;
  std::vector<Focus> focuses;
  uint64_t seed = 0;
};
absl::Status GenerateCommand(const GenerateArguments& arguments,
                             Account& account);

struct ReduceArguments {
  EngineArguments engine;
  Path file;
  Path out;
  Path evidence;
};
absl::Status ReduceCommand(const ReduceArguments& arguments, Account& account);

struct ExportArguments {
  EngineArguments engine;
  Path file;
  std::string language;
  Path out;
};
absl::Status ExportCommand(const ExportArguments& arguments, Account& account);

struct ReportArguments {
  Path folder;
  Path out;
};
absl::Status ReportCommand(const ReportArguments& arguments, Account& account);

struct MarkArguments {
  Path folder;
  std::string id;
  std::string status;
  std::string link;
  Path rule;
};
absl::Status MarkCommand(const MarkArguments& arguments, Account& account);

struct GateArguments {
  EngineArguments engine;
  std::vector<Path> cases;
  bool only = false;
  bool allow_unchecked = false;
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
absl::Status GateCommand(const GateArguments& arguments, Account& account);
// Makes sure that no earlier gate's files pass for this one's, however it ends.
// The reports say "undecided" until the gate replaces them.
absl::Status RetireEarlierResults(const GateArguments& arguments);

struct SupportArguments {
  EngineArguments engine;
  std::vector<std::string> ops;  // Empty means all.
  int jobs = 1;
};
absl::Status SupportCommand(const SupportArguments& arguments,
                            Account& account);

struct MergeArguments {
  Path out;
  std::vector<Path> folders;
  bool json = false;
};
absl::Status MergeCommand(const MergeArguments& arguments, Account& account);

struct CompileArguments {
  WorkerOptions worker;
  std::vector<Path> cases;
  Path out;
  int jobs = 1;
};
absl::Status CompileCommand(const CompileArguments& arguments,
                            Account& account);

struct ImportArguments {
  std::vector<Path> logs;
  Path out;
  bool json = false;
};
absl::Status ImportCommand(const ImportArguments& arguments, Account& account);

struct CaptureArguments {
  std::vector<std::string> command;
  Path out;
  Path logs;  // Empty if they are not to be kept.
  bool json = false;
};
absl::Status CaptureCommand(const CaptureArguments& arguments,
                            Account& account);

struct ErrataArguments {
  EngineArguments engine;
  std::vector<Path> inputs;
  Path out;
  int jobs = 1;
};
absl::Status ErrataCommand(const ErrataArguments& arguments, Account& account);

struct BisectArguments {
  EngineArguments engine;
  std::vector<Path> cases;
  std::string from = "9.1";
  std::string to = "latest";
  std::string plans;  // As in ReplayArguments.
  bool host_only = false;
};
absl::Status BisectCommand(const BisectArguments& arguments, Account& account);

struct FormatArguments {
  Path file;
};
absl::Status FormatCommand(const FormatArguments& arguments, Account& account);

struct SchemaArguments {};
absl::Status SchemaCommand(const SchemaArguments& arguments, Account& account);

absl::Status DoctorCommand(const EngineArguments& arguments, Account& account);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_COMMANDS_H_
