// Declares each command with its options and help texts. Only this file and the
// shared options include CLI11, which is slow to compile.

#include "fuzz/cli/command_line.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/options.h"
#include "fuzz/judge/plan_choice.h"

namespace tensorsift::cli {
namespace {

void AddCase(CLI::App& command, sys::Path& file) {
  AddOption(command, "case", "CASE", file, "A case file")->required();
}

void AddCases(CLI::App& command, std::vector<sys::Path>& paths) {
  AddOption(command, "cases", "CASE|DIR", paths,
            "Case files, or folders of them")
      ->required();
}

CLI::Option* AddValues(CLI::App& command, importer::Values& values) {
  return command
      .add_option_function<std::string>(
          "--values",
          [&values](const std::string& name) {
            values = *FromName<importer::Values>(name);
          },
          "Also keep the program's tensors: of each graph's first execution, "
          "or of the first call that turns finite inputs into NaN or infinity")
      ->check(CLI::IsMember({"all", "nan"}));
}

void AddWithValues(CLI::App& command, bool& with_values) {
  command.add_flag("--with-values", with_values,
                   "Let the result hold the program's own values, from the "
                   "case's values file");
}

// Returns why the text is not a value of --plans, or "" if it is one.
std::string WhyNoChoiceOfPlans(const std::string& text) {
  if (judge::PlanChoice::Parse(text).kind != judge::PlanChoice::Kind::kNamed ||
      ParsePlanName(text) || IsEngineName(text))
    return "";
  return absl::StrCat("'", text,
                      "' is not first, all, used or sample, and is no plan or "
                      "engine such as eng71_k2=1 or eng71");
}

struct Program {
  // Adds a command, and returns it with the arguments for its options to fill.
  // The arguments live as long as the command.
  template <typename Arguments>
  std::pair<CLI::App&, Arguments&> Add(const char* name, const char* job,
                                       const char* example,
                                       absl::Status (*run)(const Arguments&,
                                                           Account&)) {
    CLI::App& command = *app.add_subcommand(name, job);
    command.footer(absl::StrCat("Example: tensorsift ", name, " ", example));
    const auto args = std::make_shared<Arguments>();
    command.callback([this, run, args] {
      absl::Status status;
      // The gate prepares its workers itself, because its reports must show a
      // failure of that step.
      if constexpr (std::is_base_of_v<setup::RunConfig, Arguments> &&
                    !std::is_same_v<Arguments, GateArguments>)
        status = setup::PrepareWorkers(*args);
      account.Report(status.ok() ? run(*args, account) : status);
    });
    return {command, *args};
  }

  Account& account;
  // The program that `gate` is to run, with its arguments.
  std::vector<std::string> words_after_dashes;
  CLI::App app{
      "Fuzzes cuDNN's graph API and MLIR's mma ops against an Eigen oracle.",
      "tensorsift"};
};

void AddDoctor(Program& program) {
  auto [command, args] =
      program.Add("doctor", "Say what was found, and test each detector",
                  "--require-gpu", DoctorCommand);
  AddRunOptions(command, args, args.json);
}

void AddFuzz(Program& program) {
  auto [command, args] = program.Add("fuzz", "Run a campaign",
                                     "--time 8h --out night", FuzzCommand);
  const auto read_time = [&args](const std::string& text) {
    return absl::ParseDuration(text, &args.campaign.time) &&
           args.campaign.time > absl::ZeroDuration();
  };
  AddCheckedOption(command, "--time", "DURATION", read_time,
                   "a duration such as 90s, 2m or 8h",
                   "How long to run (default: 8h)");
  command
      .add_option(
          "--cases", args.campaign.cases,
          "Stop fuzzing after about this many cases, if --time allows them")
      ->check(CLI::Range(int64_t{1}, INT64_MAX).description(""));
  AddJobs(command, args.campaign.jobs);
  AddGpus(command, args.gpus);
  AddOption(command, "--out", "DIR", args.out,
            "The campaign's folder, resumed if it exists (default: campaign)");
  AddGeneratorOptions(command, args.campaign.focuses, args.campaign.seed);
  command.add_flag("--from-scratch", args.campaign.from_scratch,
                   "Use no shipped corpus and no shipped known issues");
  AddOption(command, "--baseline", "DIR|CUDNN", args.baseline,
            "An earlier campaign, whose findings are not new, or an empty "
            "folder. Or an earlier cuDNN, as for --cudnn, to tell which "
            "findings are regressions");
  AddOption(command, "--around", "CASE|DIR", args.around,
            "Mutate these cases of your own, and generate none")
      ->excludes("--focus");
  command.add_flag("--total", args.total,
                   "Count the folder's earlier runs towards --time");
  AddOption(command, "--peers", "DIR", args.campaign.peers,
            "Take seeds from the other campaigns in this folder");
  command.add_flag("--unguided", args.campaign.unguided,
                   "Draw every case anew, to measure what feedback gains");
  AddRunOptions(command, args, args.json);
}

void AddReplay(Program& program) {
  auto [command, args] = program.Add("replay", "Run stored cases",
                                     "corpus/add_bias.json", ReplayCommand);
  AddCases(command, args.paths);
  command
      .add_option(
          "--plans", args.plans,
          "first, all, used (the first, and those in the case's `used`), "
          "sample (as a campaign does), or a plan's or an engine's name "
          "(default: the plan that the case names, or else all)")
      ->check(WhyNoChoiceOfPlans);
  command.add_flag("--sanitizer", args.worker.sanitizer,
                   "Run under compute-sanitizer");
  command
      .add_flag("--timing", args.timing,
                "Time each plan that is right, alone on the GPU")
      ->excludes("--sanitizer");
  AddJobs(command, args.jobs);
  AddGpus(command, args.gpus);
  AddRunOptions(command, args, args.json);
  command
      .add_flag("--host-only", args.host_only,
                "Plan and compile, and ask for no execution")
      ->excludes("--sanitizer", "--timing", "--require-gpu");
}

void AddCheck(Program& program) {
  auto [command, args] = program.Add("check",
                                     "Say whether graphs are valid and free of "
                                     "known issues, without running them",
                                     "corpus", CheckCommand);
  AddCases(command, args.paths);
  AddJobs(command, args.jobs);
  const auto read_version = [&args](const std::string& text) {
    args.platform.cudnn = ParseVersion(text);
    return args.platform.cudnn.has_value();
  };
  AddCheckedOption(command, "--cudnn-version", "VERSION", read_version,
                   "a version such as 9.19",
                   "Answer for this version (default: the one that a case was "
                   "captured on, or else the one that is found here)");
  const auto read_gpu = [&args](const std::string& name) {
    args.platform.gpu = name;
    const GpuProfile*& chosen = args.worker.gpu_profile = FindGpuProfile(name);
    for (const GpuProfile& profile : kGpuProfiles) {
      if (check::IsGpuModel(name, profile.name)) chosen = &profile;
    }
    if (chosen != nullptr) args.platform.sm = chosen->sm;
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
  command.add_flag("--sanitizer", args.worker.sanitizer,
                   "For a failure that only compute-sanitizer sees");
  AddWithValues(command, args.with_values);
  AddRunOptions(command, args, args.json);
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
  AddCudnn(command, args.worker,
           "Run the case on this cuDNN, to see how it fails");
  AddWithValues(command, args.with_values);
  AddGpuProfile(command, args.worker);
  AddMlirOpt(command, args.worker);
}

void AddGate(Program& program) {
  auto [command, args] = program.Add(
      "gate", "Pass or fail a cuDNN release, or after -- a program on it",
      "--baseline 9.19 --cudnn 9.29 -- python train.py", GateCommand);
  args.program.command = program.words_after_dashes;
  AddOption(command, "--out", "DIR", args.out,
            "Where the reduced causes go (default: tensorsift-gate), or a "
            "program's cases and output (default: tensorsift-program)");
  AddValues(command, args.program.values)
      ->check([&args](const std::string& /*value*/) {
        return args.program.command.empty() ? "it needs a program, after --"
                                            : "";
      });
  command
      .add_option("--reduce", args.reduced_causes,
                  "How many causes to shrink (default: 3); 0 reduces none")
      ->check(CLI::Range(0, 64).description(""));
  AddOption(command, "cases", "CASE|DIR", args.paths,
            "Your own case files, or folders of them");
  command.add_flag("--only", args.only,
                   "Run just those, without the corpus and the suite");
  command.add_flag("--allow-unchecked", args.allow_unchecked,
                   "Accept what capture.json says was left out of the cases");
  command.add_flag("--rerun-baseline", args.rerun_baseline,
                   "Do not reuse the baseline's results from an earlier gate");
  command
      .add_option(
          "--suite", args.suite,
          "How many generated cases (default: 2000, or a saved baseline's)")
      ->check(CLI::Range(0, 1000000).description(""));
  command
      .add_option_function<std::string>(
          "--plans",
          [&args](const std::string& name) {
            args.plans = FromName<gate::GatePlans>(name);
          },
          "For every case: cuDNN's first plan, that and those in the case's "
          "`used`, or all (default: the plan that a case names, or else all; "
          "of the suite, a survey)")
      ->check(CLI::IsMember({"used", "first", "all"}));
  AddOption(command, "--baseline", "CUDNN|FILE", args.baseline,
            "Another cuDNN, as for --cudnn, or a saved result");
  const auto read_percent = [&args](const std::string& text) {
    double percent = 0;
    if (!absl::SimpleAtod(absl::StripSuffix(text, "%"), &percent)) return false;
    args.max_slowdown = percent / 100;
    return std::isfinite(percent) && percent >= 0;
  };
  AddCheckedOption(command, "--max-slowdown", "PERCENT", read_percent,
                   "a percentage such as 5 or 2.5%",
                   "Be red if a plan's time or workspace grows by more than "
                   "this, or for a program its kernels' time, its time to "
                   "build plans or its largest workspace")
      ->needs("--baseline");
  AddOption(command, "--markdown", "FILE", args.reports.markdown,
            "Write a short table for a pull request");
  AddOption(command, "--html", "FILE", args.reports.html,
            "Write a page, with a plot of the times");
  AddOption(command, "--save", "FILE", args.save,
            "Save this result, as a later baseline");
  AddOption(command, "--junit", "FILE", args.reports.junit, "Write JUnit XML");
  AddOption(command, "--keep", "DIR", args.keep,
            "Write the suite's new, flaky and lost cases here");
  const auto read_shard = [&args](const std::string& text) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(text, absl::MaxSplits('/', 1));
    return absl::SimpleAtoi(parts.first, &args.shard) &&
           absl::SimpleAtoi(parts.second, &args.shards) && args.shard >= 0 &&
           args.shard < args.shards;
  };
  AddCheckedOption(
      command, "--shard", "I/N", read_shard, "one of 0/N to N-1/N",
      "Run every Nth case from the Ith, and --save DIR/gate.json for merge")
      ->needs("--save");
  command
      .add_flag("--host-only", args.host_only,
                "Gate planning and compiling, and execute no kernel")
      ->excludes("--max-slowdown");
  AddJobs(command, args.jobs);
  AddGpus(command, args.gpus);
  AddRunOptions(command, args, args.json);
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
  AddOption(command, "id", "ID", args.id,
            "A finding, one of its variants, or all for each finding that "
            "makes the exit code 1")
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
  AddRunOptions(command, args, args.json);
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
      "capture", "Run a program, and record its calls into cuDNN as cases",
      "--out mine -- python train.py", CaptureCommand);
  AddOption(command, "command", "COMMAND", args.command,
            "The program and its arguments, after --")
      ->required();
  AddOption(command, "--out", "DIR", args.out, "Where the cases go")
      ->required();
  AddOption(command, "--logs", "DIR", args.logs,
            "Keep the logs in this new folder");
  AddValues(command, args.values);
  command.add_flag(
      "--json", args.json,
      "Print one JSON object, and the program's output on standard error");
  // Every word after the program's name is an argument of that program.
  command.positionals_at_end();
}

void AddErrata(Program& program) {
  auto [command, args] = program.Add(
      "errata", "Write a file that makes PyTorch skip failing plans",
      "mine --out errata.json", ErrataCommand);
  AddOption(command, "inputs", "RESULT|CASE|DIR", args.paths,
            "Results of gate --save, case files, or folders of cases")
      ->required();
  AddOption(command, "--out", "FILE", args.out,
            "The file for CUDNN_ERRATA_JSON_FILE")
      ->required();
  AddJobs(command, args.jobs);
  AddCudnn(command, args.worker, "Run the cases on this cuDNN");
  AddWorker(command, args.worker);
  AddKnownIssues(command, args.known_issue_files);
  AddJson(command, args.json, /*by_line=*/false);
}

void AddBisect(Program& program) {
  auto [command, args] = program.Add(
      "bisect", "Find the releases in which cases start and stop failing",
      "corpus/add_column.json --from 9.4-jit --to 9.10-jit", BisectCommand);
  AddCases(command, args.paths);
  AddOption(command, "--from", "RELEASE", args.search.from,
            "The oldest release (default: 9.1)");
  AddOption(command, "--to", "RELEASE", args.search.to,
            "The newest (default: latest). -jit after either chooses the "
            "JIT-only configuration");
  command.add_option("--plans", args.search.plans, "As for replay")
      ->check(WhyNoChoiceOfPlans);
  command.add_flag("--host-only", args.search.host_only,
                   "Bisect planning and compiling, and execute no kernel");
  AddFrontend(command, args.worker);
  AddGpuProfile(command, args.worker);
  AddWorker(command, args.worker);
  AddJson(command, args.json, /*by_line=*/true);
}

void AddFormat(Program& program) {
  auto [command, file] = program.Add(
      "format", "Print a case as plain JSON, with the format's own names",
      "by_hand.json", FormatCommand);
  AddCase(command, file);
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
  AddOption(command, "cases", "CASE|DIR", args.paths,
            "Further case files, or folders of them");
  AddOption(command, "--out", "DIR", args.out,
            "Where the kernels and their cases go")
      ->required();
  AddMlirOpt(command, args.worker);
  AddJobs(command, args.jobs);
}

// Refuses an option whose value is empty. An unset variable in a script gives
// such a value, which would otherwise silently mean the option's default. CLI11
// would even take the word after "--name=" as the value.
absl::Status CheckForEmptyValues(const CLI::App& app,
                                 const std::vector<std::string>& words) {
  const std::vector<const CLI::App*> named =
      app.get_subcommands([&](const CLI::App* command) {
        return words.size() > 1 && command->check_name(words[1]);
      });
  for (size_t i = 2; !named.empty() && i < words.size() && words[i] != "--";
       ++i) {
    const std::string name(absl::StripSuffix(words[i], "="));
    const bool is_empty =
        name != words[i] || (i + 1 < words.size() && words[i + 1].empty());
    if (is_empty && name.starts_with("--") &&
        named.front()->get_option_no_throw(name) != nullptr)
      return absl::InvalidArgumentError(name + " is given an empty value");
  }
  return absl::OkStatus();
}

// Parses the words, which also runs the command through its callback.
absl::Status Parse(CLI::App& app, const std::vector<std::string>& words) {
  TS_RETURN_IF_ERROR(CheckForEmptyValues(app, words));
  try {
    app.parse(std::vector(words.rbegin(), words.rend() - 1));
  } catch (const CLI::Success& help) {
    app.exit(help);
  } catch (const CLI::ParseError& error) {
    // For an unknown command, CLI11 would only say that a subcommand is
    // required.
    if (words.size() > 1 && !words[1].starts_with('-') &&
        app.get_subcommands().empty())
      return absl::InvalidArgumentError(absl::StrCat(
          "there is no command '", words[1], "'; --help lists them"));
    return absl::InvalidArgumentError(
        absl::StrCat(error.what(), "\nRun with --help for more information."));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunCommandLine(const std::vector<std::string>& words,
                            Account& account) {
  // The gate also takes cases, so its program is split off before parsing.
  const auto dashes = words.size() > 1 && words[1] == "gate"
                          ? std::ranges::find(words, "--")
                          : words.end();
  Program program{account};
  if (dashes != words.end()) {
    program.words_after_dashes.assign(dashes + 1, words.end());
    if (program.words_after_dashes.empty())
      return absl::InvalidArgumentError("-- must be followed by a program");
  }
  CLI::App& app = program.app;
  app.set_version_flag("--version", "tensorsift " TENSORSIFT_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Exit codes: 0 clean, 1 findings, 2 bad usage or a bad file, 3 this "
      "machine cannot do it, or something was not checked.");
  for (const auto add :
       {AddDoctor,   AddFuzz,    AddReplay,  AddCheck,  AddOracle,
        AddGenerate, AddReduce,  AddExport,  AddGate,   AddReport,
        AddMark,     AddSupport, AddCompile, AddMerge,  AddImport,
        AddCapture,  AddErrata,  AddBisect,  AddFormat, AddSchema})
    add(program);
  return Parse(app, {words.begin(), dashes});
}

}  // namespace tensorsift::cli
