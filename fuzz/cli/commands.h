#ifndef TENSORSIFT_FUZZ_CLI_COMMANDS_H_
#define TENSORSIFT_FUZZ_CLI_COMMANDS_H_

// The commands, with their arguments parsed. Each returns the exit code.

#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/campaign/options.h"
#include "fuzz/cli/exit_code.h"
#include "fuzz/generate/focus.h"
#include "fuzz/system/files.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

// What every command that runs cases takes.
struct EngineArguments {
  WorkerOptions worker;
  bool guarded = false;
  bool require_gpu = false;
  bool json = false;
};

struct FuzzArguments {
  EngineArguments engine;
  CampaignOptions campaign;
  Path out = "campaign";
};
ExitCode FuzzCommand(const FuzzArguments& arguments);

struct ReplayArguments {
  EngineArguments engine;
  std::vector<Path> cases;
  std::string plans;  // Empty means the plan that the case names, or else all.
  int jobs = 1;
};
ExitCode ReplayCommand(const ReplayArguments& arguments);

struct CheckArguments {
  std::vector<Path> cases;
  bool json = false;
};
ExitCode CheckCommand(const CheckArguments& arguments);

struct OracleArguments {
  Path file;
  bool json = false;
  bool inputs = false;
};
ExitCode OracleCommand(const OracleArguments& arguments);

struct GenerateArguments {
  int64_t count = 0;
  Path out;
  std::vector<Focus> focuses;
  uint64_t seed = 0;
};
ExitCode GenerateCommand(const GenerateArguments& arguments);

ExitCode DoctorCommand(const EngineArguments& arguments);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_COMMANDS_H_
