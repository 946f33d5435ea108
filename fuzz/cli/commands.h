// The commands and their parsed arguments. Each command prints its results,
// records in the account what became of its inputs, and returns the error that
// ended it, if any.

#ifndef TENSORSIFT_FUZZ_CLI_COMMANDS_H_
#define TENSORSIFT_FUZZ_CLI_COMMANDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/campaign/options.h"
#include "fuzz/check/check.h"
#include "fuzz/cli/account.h"
#include "fuzz/errata/make_errata.h"
#include "fuzz/gate/gate.h"
#include "fuzz/import/run_import.h"
#include "fuzz/merge/merge_folders.h"
#include "fuzz/releases/release_search.h"
#include "fuzz/replay/replay.h"
#include "fuzz/report/gate_reports.h"

namespace tensorsift::cli {

// Adds the --json flag to a config.
template <typename Config>
struct WithJson : Config {
  bool json = false;
};

// Also adds the files and folders that hold the command's cases.
template <typename Config>
struct WithCases : WithJson<Config> {
  std::vector<sys::Path> paths;
};

using RunArguments = WithJson<setup::RunConfig>;

absl::Status DoctorCommand(const RunArguments& arguments, Account& account);
absl::Status ReplayCommand(const WithCases<replay::ReplayConfig>& arguments,
                           Account& account);
absl::Status CheckCommand(const WithCases<check::CheckConfig>& arguments,
                          Account& account);
absl::Status MergeCommand(const WithJson<merge::MergeConfig>& arguments,
                          Account& account);
absl::Status ImportCommand(const WithJson<importer::ImportConfig>& arguments,
                           Account& account);
absl::Status CaptureCommand(const WithJson<importer::CaptureConfig>& arguments,
                            Account& account);

struct FuzzArguments : RunArguments {
  campaign::CampaignOptions campaign;
  sys::Path out = "campaign";
  sys::Path baseline;
  std::vector<sys::Path> around;
  bool total = false;  // Whether --time includes the folder's earlier runs.
};
absl::Status FuzzCommand(const FuzzArguments& arguments, Account& account);

struct GateArguments : WithCases<gate::GateConfig> {
  sys::Path out;  // Empty for the default.
  sys::Path save;
  report::GateReportFiles reports;
  sys::Path keep;  // A folder for the suite's new, flaky and lost cases.
};
absl::Status GateCommand(const GateArguments& arguments, Account& account);
// Makes sure that the files of an earlier gate cannot be taken for this gate's,
// however this one ends. Existing reports are rewritten as "undecided", and
// saved results are renamed.
absl::Status RetireEarlierResults(const GateArguments& arguments);

struct ErrataArguments : WithCases<errata::ErrataConfig> {
  sys::Path out;
};
absl::Status ErrataCommand(const ErrataArguments& arguments, Account& account);

struct BisectArguments : WithCases<setup::RunConfig> {
  releases::BisectConfig search;
};
absl::Status BisectCommand(const BisectArguments& arguments, Account& account);

struct CompileArguments : setup::RunConfig {
  std::vector<sys::Path> paths;
  sys::Path out;
};
absl::Status CompileCommand(const CompileArguments& arguments,
                            Account& account);

struct SupportArguments : RunArguments {
  std::vector<std::string> ops;  // Empty means all ops.
};
absl::Status SupportCommand(const SupportArguments& arguments,
                            Account& account);

struct OracleArguments {
  sys::Path file;
  bool json = false;
  bool inputs = false;
};
absl::Status OracleCommand(const OracleArguments& arguments, Account& account);

struct GenerateArguments {
  int64_t count = 0;
  sys::Path out;
  std::vector<generate::Focus> focuses;
  uint64_t seed = 0;
};
absl::Status GenerateCommand(const GenerateArguments& arguments,
                             Account& account);

struct ReduceArguments : RunArguments {
  sys::Path file;
  sys::Path out;
  sys::Path evidence;  // A folder for the report, the logs and the reproducers.
  bool with_values = false;
};
absl::Status ReduceCommand(const ReduceArguments& arguments, Account& account);

struct ExportArguments : setup::RunConfig {
  sys::Path file;
  std::string language;
  sys::Path out;
  bool with_values = false;
};
absl::Status ExportCommand(const ExportArguments& arguments, Account& account);

struct ReportArguments {
  sys::Path folder;
  sys::Path out;
};
absl::Status ReportCommand(const ReportArguments& arguments, Account& account);

struct MarkArguments {
  sys::Path folder;
  std::string id;
  std::string status;
  std::string link;
  sys::Path rule;  // A file of known issues to add the finding to.
};
absl::Status MarkCommand(const MarkArguments& arguments, Account& account);

absl::Status FormatCommand(const sys::Path& file, Account& account);

struct SchemaArguments {};
absl::Status SchemaCommand(const SchemaArguments& arguments, Account& account);

}  // namespace tensorsift::cli

#endif  // TENSORSIFT_FUZZ_CLI_COMMANDS_H_
