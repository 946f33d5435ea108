// Gathers findings for the labelled set of tests/data/findings. Unlike a
// campaign it merges nothing: each failure is reduced by itself, so that the
// set does not depend on the matcher that it is to judge.

#include <atomic>
#include <iostream>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/focus.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/large.h"
#include "fuzz/judge/judge.h"
#include "fuzz/reduce/trigger.h"
#include "fuzz/setup/run_config.h"
#include "fuzz/system/clock.h"
#include "fuzz/system/files.h"
#include "fuzz/triage/triage.h"

namespace tensorsift {
namespace {

class Collector {
 public:
  setup::RunConfig config;
  sys::Path out;
  std::vector<sys::Path> case_files;
  absl::Time deadline;

  // Judges the given cases and then generated ones, until the deadline.
  absl::Status Collect(uint64_t seed) {
    TS_ASSIGN_OR_RETURN(const auto worker,
                        worker::WorkerClient::Open(config.worker));
    const std::vector<generate::Focus> focuses = generate::DefaultFocuses();
    generate::Rng rng(seed);
    for (uint64_t turn = seed; sys::MonotonicNow() < deadline; ++turn) {
      Case drawn = generate::Generate(rng, focuses[turn % focuses.size()]);
      if (const size_t next = next_file_++; next < case_files.size()) {
        TS_ASSIGN_OR_RETURN(const std::string text,
                            sys::ReadFile(case_files[next]));
        TS_ASSIGN_OR_RETURN(drawn, ParseCase(text));
      }
      if (FindViolation(drawn.graph) || generate::IsLarge(drawn.graph))
        continue;
      const judge::Outcome outcome =
          judge::Judge(*worker, drawn,
                       {.plans = {judge::PlanChoice::Kind::kSample},
                        .retry_faults_on_plain_buffers = false});
      for (const judge::Failure& failure : judge::FailuresOf(drawn, outcome)) {
        if (!IsWanted(failure)) continue;
        if (const absl::Status status =
                ReduceAndWrite({failure, worker->environment()});
            !status.ok())
          std::cerr << status << "\n";
      }
    }
    return absl::OkStatus();
  }

 private:
  // Keeps the commonest bugs from filling the set. Hangs take too long.
  bool IsWanted(const judge::Failure& failure) {
    constexpr int kMostOfOneEngine = 7;
    const Signature& signature = failure.diagnosis.signature;
    const std::scoped_lock lock(mutex_);
    return signature.kind != Verdict::kHang &&
           signatures_.insert(signature.text).second &&
           ++counts_[absl::StrCat(
               Name(*signature.kind), signature.engine,
               reduce::MainOpOf(Topology(failure.failing.graph)))] <=
               kMostOfOneEngine;
  }

  static nlohmann::json WithCase(const triage::Finding& finding) {
    nlohmann::json json = triage::ToJson(finding);
    json["case"] = nlohmann::json::parse(FormatCase(finding.failure.failing));
    return json;
  }

  absl::Status ReduceAndWrite(const triage::Finding& raw) const {
    TS_ASSIGN_OR_RETURN(
        const triage::TriageResult triaged,
        triage::Group(raw, {.worker = config.worker,
                            .reduction_time_limit = absl::Seconds(20)}));
    if (!triaged.finding.is_confirmed_and_reduced()) return absl::OkStatus();
    return sys::WriteFile(
        out / (raw.Id() + ".json"),
        nlohmann::json(
            {{"raw", WithCase(raw)}, {"reduced", WithCase(triaged.finding)}})
            .dump());
  }

  std::atomic<size_t> next_file_ = 0;
  std::mutex mutex_;
  std::set<std::string> signatures_;
  std::map<std::string, int> counts_;
};

}  // namespace
}  // namespace tensorsift

// NOLINTNEXTLINE(bugprone-exception-escape): an exception ends this tool.
int main(int argc, char** argv) {
  tensorsift::Collector collector;
  uint64_t seed = 0;
  int seconds = 0;
  CLI::App app("Reduce generated failures, each by itself");
  app.add_option("--cudnn", collector.config.worker.cudnn)->required();
  app.add_option("--out", collector.out)->required();
  app.add_option("--seconds", seconds)->required();
  app.add_option("--seed", seed)->required();
  app.add_option("--jobs", collector.config.jobs);
  app.add_option("cases", collector.case_files);
  CLI11_PARSE(app, argc, argv);
  if (const absl::Status status =
          tensorsift::setup::PrepareWorkers(collector.config);
      !status.ok()) {
    std::cerr << status << "\n";
    return 1;
  }
  collector.deadline = tensorsift::sys::MonotonicNow() + absl::Seconds(seconds);
  std::atomic<int> exit_code = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(collector.config.jobs);
    for (int job = 0; job < collector.config.jobs; ++job)
      threads.emplace_back([&, job] {
        const absl::Status status = collector.Collect(seed + job);
        if (status.ok()) return;
        std::cerr << status << "\n";
        exit_code = 1;
      });
  }
  return exit_code;
}
