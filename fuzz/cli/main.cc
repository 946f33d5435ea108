// Parses the command line. Only this file and the options include CLI11, which
// is slow to compile.

#include <csignal>
#include <iostream>
#include <memory>
#include <string>
#include <utility>

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/frontend_choice.h"
#include "fuzz/cli/options.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/worker/gpus.h"

namespace tensorsift {
namespace {

void AddCase(CLI::App& command, Path& file) {
  AddOption(command, "case", "CASE", file, "A case file")->required();
}

void AddCases(CLI::App& command, std::vector<Path>& paths) {
  AddOption(command, "cases", "CASE|DIR", paths,
            "Case files, or folders of them")
      ->required();
}

// Finds the cuDNN and the GPUs that the options name.
absl::Status Prepare(WorkerOptions& worker, int gpus) {
  TS_ASSIGN_OR_RETURN(worker.cudnn, ResolveCudnn(worker.cudnn));
  if (!worker.frontend.empty())
    TS_RETURN_IF_ERROR(ChooseFrontend(worker.frontend));
  if (gpus == 1) return absl::OkStatus();
  TS_ASSIGN_OR_RETURN(worker.gpus, ChooseGpus(worker, gpus));
  return absl::OkStatus();
}

struct Program {
  // The command owns the arguments that its options fill.
  template <typename Arguments>
  std::pair<CLI::App&, Arguments&> Add(const char* name, const char* job,
                                       const char* example,
                                       CommandResult (*run)(const Arguments&)) {
    CLI::App& command = *app.add_subcommand(name, job);
    command.footer(absl::StrCat("Example: tensorsift ", name, " ", example));
    const auto args = std::make_shared<Arguments>();
    command.callback([this, run, args] {
      absl::Status status;
      if constexpr (requires { args->engine; })
        status = Prepare(args->engine.worker, args->engine.gpus);
      else if constexpr (requires { args->worker; })
        status = Prepare(args->worker, 1);
      exit_code = ExitCodeOf(status.ok() ? run(*args) : status);
    });
    return {command, *args};
  }

  CLI::App app{
      "Fuzzes cuDNN's graph API and MLIR's mma ops against an Eigen oracle.",
      "tensorsift"};
  ExitCode exit_code = ExitCode::kClean;
};

void AddDoctor(Program& program) {
  auto [command, args] =
      program.Add("doctor", "Say what was found, and test each detector",
                  "--require-gpu", DoctorCommand);
  AddEngineOptions(command, args);
}

void AddFuzz(Program& program) {
  auto [command, args] = program.Add("fuzz", "Run a campaign",
                                     "--time 8h --out night", FuzzCommand);
  AddTime(command, args.campaign.time);
  AddJobs(command, args.campaign.jobs);
  AddGpus(command, args.engine.gpus);
  AddOption(command, "--out", "DIR", args.out,
            "The campaign's folder, resumed if it exists (default: campaign)");
  AddGeneratorOptions(command, args.campaign.focuses, args.campaign.seed);
  command.add_flag("--from-scratch", args.campaign.from_scratch,
                   "Use no shipped corpus and no shipped known issues");
  AddOption(command, "--baseline", "DIR", args.baseline,
            "An earlier campaign, whose findings are not new");
  AddOption(command, "--around", "CASE|DIR", args.around,
            "Mutate these cases of your own, and generate none")
      ->excludes("--focus");
  command.add_flag("--total", args.total,
                   "Count the folder's earlier runs towards --time");
  AddOption(command, "--peers", "DIR", args.campaign.peers,
            "Take seeds from the other campaigns in this folder");
  command.add_flag("--unguided", args.campaign.unguided,
                   "Draw every case anew, to measure what feedback gains");
  AddEngineOptions(command, args.engine);
}

void AddReplay(Program& program) {
  auto [command, args] = program.Add("replay", "Run stored cases",
                                     "corpus/add_bias.json", ReplayCommand);
  AddCases(command, args.cases);
  command.add_option("--plans", args.plans,
                     "first, all, used (the first, and those in the case's "
                     "`used`), sample (as a campaign does), or a plan's "
                     "or an engine's name (default: "
                     "the plan that the case names, or else all)");
  command.add_flag("--sanitizer", args.engine.worker.sanitizer,
                   "Run under compute-sanitizer");
  command
      .add_flag("--timing", args.timing,
                "Time each plan that is right, alone on the GPU")
      ->excludes("--sanitizer");
  AddJobs(command, args.jobs);
  AddGpus(command, args.engine.gpus);
  AddEngineOptions(command, args.engine);
}

void AddCheck(Program& program) {
  auto [command, args] =
      program.Add("check",
                  "Say whether graphs are valid and free of known "
                  "issues, without running them",
                  "corpus", CheckCommand);
  AddCases(command, args.cases);
  const auto read_version = [&args](const std::string& text) {
    const std::optional<Version> version = ParseVersion(text);
    if (!version)
      throw CLI::ValidationError(
          "--cudnn-version",
          absl::StrCat("'", text, "' is not a version such as 9.19"));
    args.platform.cudnn = version;
  };
  AddOption(command, "--cudnn-version", "VERSION", read_version,
            "Answer for this version (default: "
            "leave out what is fixed anywhere)");
  const auto read_gpu = [&args](const std::string& name) {
    args.platform.gpu = name;
    ChooseGpuProfile(name);
  };
  AddOption(command, "--gpu", "NAME", read_gpu,
            "Answer for this GPU, and say whether it was ever tried");
  AddCudnn(command, args.worker, "Answer for this cuDNN and its default plans");
  AddWorker(command, args.worker);
  AddKnownIssues(command, args.known_issue_files);
  AddJson(command, args.json, /*by_line=*/true);
}

void AddOracle(Program& program) {
  auto [command, args] =
      program.Add("oracle", "Print a case's reference outputs",
                  "corpus/add_column.json", OracleCommand);
  AddCase(command, args.file);
  command.add_flag("--inputs", args.inputs, "Print the inputs too");
  AddJson(command, args.json, /*by_line=*/false);
}

void AddGenerate(Program& program) {
  auto [command, args] =
      program.Add("generate", "Write cases without running them",
                  "--count 100 --out cases --focus conv", GenerateCommand);
  command.add_option("--count", args.count, "How many")
      ->required()
      ->check(CLI::Range(1, INT32_MAX).description(""));
  AddOption(command, "--out", "DIR", args.out, "Where to")->required();
  AddGeneratorOptions(command, args.focuses, args.seed);
}

void AddReduce(Program& program) {
  auto [command, args] = program.Add(
      "reduce", "Confirm a failing case, shrink it, and say what matters",
      "crash.json --out small.json", ReduceCommand);
  AddCase(command, args.file);
  AddOption(command, "--out", "FILE", args.out,
            "Where the reduced case goes (default: standard output)");
  AddOption(command, "--evidence", "DIR", args.evidence,
            "Also write the report, logs and reproducers here");
  command.add_flag("--sanitizer", args.engine.worker.sanitizer,
                   "For a failure that only compute-sanitizer sees");
  AddEngineOptions(command, args.engine);
}

void AddExport(Program& program) {
  auto [command, args] =
      program.Add("export", "Write a stand-alone reproducer",
                  "small.json --as cpp --out repro.cc", ExportCommand);
  AddCase(command, args.file);
  command.add_option("--as", args.language, "The language")
      ->required()
      ->check(CLI::IsMember({"cpp", "python", "torch", "mlir"}));
  AddOption(command, "--out", "FILE", args.out,
            "Where to (default: standard output)");
  AddCudnn(command, args.engine.worker,
           "Run the case on this cuDNN, to see how it fails");
  AddGpuProfile(command);
  AddMlirOpt(command, args.engine.worker);
}

void AddGate(Program& program) {
  auto [command, args] = program.Add(
      "gate", "Pass or fail a cuDNN release",
      "--baseline old/lib --cudnn new/lib --junit gate.xml", GateCommand);
  AddOption(command, "cases", "CASE|DIR", args.cases,
            "Your own case files, or folders of them");
  command.add_flag("--only", args.only,
                   "Run just those, without the corpus and the suite");
  command
      .add_option(
          "--suite", args.suite,
          "How many generated cases (default: 2000, or a saved baseline's)")
      ->check(CLI::Range(0, 1000000).description(""));
  command
      .add_option("--plans", args.plans,
                  "For every case: cuDNN's first plan, that and those in the "
                  "case's `used`, or all (default: the plan that a case "
                  "names, or else all; of the suite, a survey)")
      ->check(CLI::IsMember({"used", "first", "all"}));
  AddOption(command, "--baseline", "CUDNN|FILE", args.baseline,
            "Another cuDNN, as for --cudnn, or a saved result");
  AddOption(command, "--max-slowdown", "PERCENT", args.max_slowdown,
            "Be red if a plan is slower than the baseline's by more than this")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->needs("--baseline");
  AddOption(command, "--markdown", "FILE", args.markdown,
            "Write a short table for a pull request");
  AddOption(command, "--html", "FILE", args.html,
            "Write a page, with a plot of the times");
  AddOption(command, "--save", "FILE", args.save,
            "Save this result, as a later baseline");
  AddOption(command, "--junit", "FILE", args.junit, "Write JUnit XML");
  AddOption(command, "--keep", "DIR", args.keep,
            "Write the suite's new, flaky and lost cases here");
  const auto read_shard = [&args](const std::string& text) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(text, absl::MaxSplits('/', 1));
    if (!absl::SimpleAtoi(parts.first, &args.shard) ||
        !absl::SimpleAtoi(parts.second, &args.shards) || args.shard < 0 ||
        args.shard >= args.shards)
      throw CLI::ValidationError(
          "--shard", absl::StrCat("'", text, "' is not one of 0/N to N-1/N"));
  };
  AddOption(command, "--shard", "I/N", read_shard,
            "Run every Nth case from the Ith, "
            "and --save DIR/gate.json for merge")
      ->needs("--save");
  command
      .add_flag("--host-only", args.host_only,
                "Gate planning alone, and execute no kernel")
      ->excludes("--max-slowdown");
  AddJobs(command, args.jobs);
  AddGpus(command, args.engine.gpus);
  AddEngineOptions(command, args.engine);
}

void AddReport(Program& program) {
  auto [command, args] = program.Add("report", "Write a campaign's HTML page",
                                     "night", ReportCommand);
  AddOption(command, "folder", "DIR", args.folder, "A campaign's folder")
      ->required();
  AddOption(command, "--out", "FILE", args.out,
            "Where to (default: report.html in that folder)");
}

void AddMark(Program& program) {
  auto [command, args] =
      program.Add("mark", "Record what became of a finding",
                  "night 3fa90c21d7 filed --rule ours.json", MarkCommand);
  AddOption(command, "folder", "DIR", args.folder, "A campaign's folder")
      ->required();
  AddOption(command, "id", "ID", args.id, "A finding, or one of its variants")
      ->required();
  command.add_option("status", args.status, "What became of it")
      ->required()
      ->check(CLI::IsMember({"filed", "wontfix", "duplicate"}));
  AddOption(command, "--link", "URL", args.link, "Where it is discussed");
  AddOption(command, "--rule", "FILE", args.rule,
            "Also add it to this file of known issues");
}

void AddSupport(Program& program) {
  auto [command, args] =
      program.Add("support", "List the ops, types and layouts that get plans",
                  "sdpa conv_fprop", SupportCommand);
  AddOption(command, "ops", "OP", args.ops, "Only these ops");
  AddJobs(command, args.jobs);
  AddEngineOptions(command, args.engine);
}

void AddMerge(Program& program) {
  auto [command, args] =
      program.Add("merge", "Fold campaigns, or a gate's shards, into one",
                  "all tasks/*/", MergeCommand);
  AddOption(command, "out", "OUT", args.out, "A new folder")->required();
  AddOption(command, "folders", "DIR", args.folders, "The tasks' folders")
      ->required();
  AddJson(command, args.json, /*by_line=*/false);
}

void AddImport(Program& program) {
  auto [command, args] =
      program.Add("import", "Turn the graphs in cuDNN's logs into cases",
                  "frontend.log backend.log --out mine", ImportCommand);
  AddOption(command, "logs", "LOG", args.logs,
            "Frontend logs, backend logs, or graphs as JSON")
      ->required();
  AddOption(command, "--out", "DIR", args.out, "Where the cases go")
      ->required();
  AddJson(command, args.json, /*by_line=*/false);
}

void AddCapture(Program& program) {
  auto [command, args] = program.Add(
      "capture", "Run a program with cuDNN's logs on, and import its graphs",
      "--out mine -- python train.py", CaptureCommand);
  AddOption(command, "command", "COMMAND", args.command,
            "The program and its arguments, after --")
      ->required();
  AddOption(command, "--out", "DIR", args.out, "Where the cases go")
      ->required();
  AddOption(command, "--logs", "DIR", args.logs,
            "Keep the logs in this new folder");
  command.add_flag(
      "--json", args.json,
      "Print one JSON object, and the program's output on standard error");
  // Whatever follows the program's name is the program's.
  command.positionals_at_end();
}

void AddErrata(Program& program) {
  auto [command, args] = program.Add(
      "errata", "Write a file that makes PyTorch skip failing plans",
      "mine --out errata.json", ErrataCommand);
  AddOption(command, "inputs", "RESULT|CASE|DIR", args.inputs,
            "Results of gate --save, case files, or folders of cases")
      ->required();
  AddOption(command, "--out", "FILE", args.out,
            "The file for CUDNN_ERRATA_JSON_FILE")
      ->required();
  AddJobs(command, args.jobs);
  AddCudnn(command, args.engine.worker, "Run the cases on this cuDNN");
  AddWorker(command, args.engine.worker);
  AddKnownIssues(command, args.engine.known_issue_files);
  AddJson(command, args.engine.json, /*by_line=*/false);
}

void AddBisect(Program& program) {
  auto [command, args] = program.Add(
      "bisect", "Find the releases in which cases start and stop failing",
      "corpus/add_column.json --from 9.4-jit --to 9.10-jit", BisectCommand);
  AddCases(command, args.cases);
  AddOption(command, "--from", "RELEASE", args.from,
            "The oldest release (default: 9.1)");
  AddOption(command, "--to", "RELEASE", args.to,
            "The newest (default: latest). -jit after either chooses "
            "the JIT-only configuration");
  command.add_option("--plans", args.plans, "As for replay");
  command.add_flag("--host-only", args.host_only,
                   "Bisect planning alone, and execute no kernel");
  AddFrontend(command, args.engine.worker);
  AddGpuProfile(command);
  AddWorker(command, args.engine.worker);
  AddJson(command, args.engine.json, /*by_line=*/true);
}

void AddFormat(Program& program) {
  auto [command, args] = program.Add(
      "format", "Print a case as plain JSON, with the format's own names",
      "by_hand.json", FormatCommand);
  AddCase(command, args.file);
}

void AddSchema(Program& program) {
  program.Add("schema", "Print the JSON Schema of a case", "> case.schema.json",
              SchemaCommand);
}

void AddCompile(Program& program) {
  auto [command, args] = program.Add(
      "compile",
      "Store MLIR's kernel of every legal mma, for a GPU host without MLIR",
      "--out kernels", CompileCommand);
  AddOption(command, "cases", "CASE|DIR", args.cases,
            "Further case files, or folders of them");
  AddOption(command, "--out", "DIR", args.out,
            "Where the kernels and their cases go")
      ->required();
  AddMlirOpt(command, args.worker);
  AddJobs(command, args.jobs);
}

CommandResult Run(int argc, char** argv) {
  Program program;
  CLI::App& app = program.app;
  app.set_version_flag("--version", "tensorsift " TENSORSIFT_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Exit codes: 0 clean, 1 findings, 2 bad usage or a bad file, 3 this "
      "machine cannot do it.");
  for (const auto add :
       {AddDoctor,   AddFuzz,    AddReplay,  AddCheck,  AddOracle,
        AddGenerate, AddReduce,  AddExport,  AddGate,   AddReport,
        AddMark,     AddSupport, AddCompile, AddMerge,  AddImport,
        AddCapture,  AddErrata,  AddBisect,  AddFormat, AddSchema})
    add(program);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    // CLI11 would only say that a subcommand is required.
    if (argc > 1 && argv[1][0] != '-' && app.get_subcommands().empty())
      return absl::InvalidArgumentError(absl::StrCat(
          "there is no command '", argv[1], "'; --help lists them"));
    return app.exit(error) == 0 ? ExitCode::kClean : ExitCode::kBadInput;
  }
  return program.exit_code;
}

}  // namespace

int Main(int argc, char** argv) {
  // A file that outgrows its limit is then an error that can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
  ExitCode exit_code = ExitCode::kClean;
  try {
    exit_code = ExitCodeOf(Run(argc, argv));
  } catch (const std::exception& exception) {
    exit_code = Fail(absl::InternalError(exception.what()));
  }
  if (!std::cout.flush())
    exit_code =
        Worse(exit_code,
              Fail(absl::InternalError("could not write to standard output")));
  return static_cast<int>(exit_code);
}

}  // namespace tensorsift

int main(int argc, char** argv) { return tensorsift::Main(argc, argv); }
