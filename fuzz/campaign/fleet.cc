// Chooses the libFuzzer target and the seed cases of each job, and polls the
// jobs for their reports.

#include "fuzz/campaign/fleet.h"

#include <poll.h>

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/generate/large.h"
#include "fuzz/system/clock.h"
#include "fuzz/worker/frontends.h"

namespace tensorsift::campaign {

bool HasSanitizedTargets() {
  static const bool kHasThem =
      sys::Exists(sys::InstallationFolder() / "bin/fuzz_frontend");
  return kHasThem;
}

Fleet::Fleet(const CampaignOptions& options, store::CampaignStore& store,
             Listener listener)
    : options_(options),
      store_(store),
      listener_(std::move(listener)),
      // The count of cases is added so that a resumed campaign does not repeat
      // its first cases.
      rng_(options.seed + store.tally().cases),
      start_(sys::MonotonicNow()) {}

absl::Status Fleet::Start() {
  const sys::Path around = AroundFolder(store_.ScratchFolder());
  for (size_t i = 0; i < options_.around.size(); ++i) {
    TS_RETURN_IF_ERROR(sys::MakeFolder(around));
    TS_ASSIGN_OR_RETURN(const std::string text,
                        sys::ReadFile(options_.around[i]));
    TS_RETURN_IF_ERROR(sys::WriteFile(around / absl::StrCat(i, ".json"), text));
  }
  if (!options_.from_scratch && options_.around.empty())
    unused_shipped_seeds_ = InFocusOnly(
        sys::ListFolder(sys::InstallationFolder() / "share/tensorsift/corpus")
            .value_or(std::vector<sys::Path>()));
  // A shipped case that is known to end the worker on this release is left out.
  // It would show nothing new, and restarting a worker with a GPU is slow.
  for (const KnownIssue& issue : options_.known_issues) {
    if (has_gpu() && issue.EndsWorkerOn(store_.environment().platform().cudnn))
      std::erase_if(unused_shipped_seeds_, [&](const sys::Path& file) {
        return file.filename() == issue.failing_case;
      });
  }
  for (int i = 0; i < options_.jobs; ++i) {
    jobs_.emplace_back(options_,
                       store_.ScratchFolder() / absl::StrCat("job", i), i);
    TS_RETURN_IF_ERROR(StartJob(i));
  }
  return absl::OkStatus();
}

std::vector<sys::Path> Fleet::InFocusOnly(std::vector<sys::Path> files) const {
  std::erase_if(files, [this](const sys::Path& file) {
    const absl::StatusOr<Case> seed =
        ParseCase(sys::ReadFile(file).value_or(""));
    return !seed.ok() ||
           (!options_.focuses.empty() &&
            std::ranges::none_of(options_.focuses, [&](generate::Focus focus) {
              return generate::InFocus(seed->graph, focus);
            }));
  });
  return files;
}

FuzzTarget Fleet::FuzzTargetFor(int job) const {
  constexpr int kJobsForOneFrontendJob = 8;
  const Environment& found = store_.environment();
  const std::vector<generate::Focus>& focuses = options_.focuses;
  const auto mma = std::ranges::count(focuses, generate::Focus::kMma);
  const bool has_mlir =
      !found.mlir.empty() &&
      (has_gpu() || found.mlir_source != worker::kStoredKernels);
  if (has_mlir && mma > 0 && mma == std::ssize(focuses))
    return FuzzTarget::kMma;
  // fuzz_frontend is compiled with the pinned frontend, so it is not used when
  // the workers have another one, on which triage could not confirm its
  // findings.
  if (!HasSanitizedTargets() ||
      (options_.worker.command.empty() &&
       worker::FrontendFor(options_.worker.cudnn, options_.worker.frontend) !=
           worker::kPinnedFrontend))
    return FuzzTarget::kDifferential;
  if (has_gpu())
    return job == kJobsForOneFrontendJob - 1 ? FuzzTarget::kFrontend
                                             : FuzzTarget::kDifferential;
  // Without a GPU, half of the work goes to compiling kernels in a worker.
  const auto in_turn = [&](int turn) {
    return turn % 2 == 0 && !options_.worker.no_compile
               ? FuzzTarget::kDifferential
               : FuzzTarget::kFrontend;
  };
  if (job != options_.jobs - 1) return in_turn(job);
  const double turn =
      absl::FDivDuration(sys::MonotonicNow() - start_,
                         std::min(options_.time / 10, absl::Minutes(5)));
  if (options_.around.empty()) {
    if (turn < 1) return FuzzTarget::kCase;
    if (turn < 2 && has_mlir && (focuses.empty() || mma > 0))
      return FuzzTarget::kMma;
  }
  return in_turn(options_.jobs == 1 ? static_cast<int>(turn) : 1);
}

// Only one peer's corpus is listed, because listing is slow on a shared file
// system.
std::vector<sys::Path> Fleet::DrawFromPeer(int count) {
  std::vector<sys::Path> peers =
      sys::ListFolder(options_.peers).value_or(std::vector<sys::Path>());
  std::erase_if(peers, [this](const sys::Path& peer) {
    return !sys::IsFolder(peer / "corpus") ||
           sys::IsSameFile(peer, store_.folder());
  });
  if (peers.empty()) return {};
  std::vector<sys::Path> files = sys::ListFolder(rng_.Among(peers) / "corpus")
                                     .value_or(std::vector<sys::Path>());
  rng_.Shuffle(files);
  files.resize(std::min<size_t>(files.size(), count));
  return InFocusOnly(files);
}

absl::Status Fleet::StartJob(int job) {
  constexpr int kSeedsAtStart = 8;
  const FuzzTarget target = FuzzTargetFor(job);
  std::vector<sys::Path> seeds;
  for (int i = 0; i < kSeedsAtStart && !store_.corpus().empty(); ++i)
    seeds.push_back(rng_.Among(store_.corpus()));
  seeds = InFocusOnly(seeds);
  for (const sys::Path& seed : DrawFromPeer(kSeedsAtStart)) {
    seeds.push_back(seed);
    ++store_.tally().peer_seeds;
  }
  if (options_.unguided) seeds.clear();
  // Large graphs are not used as seeds, because seeds run at every start of
  // every job and their time is charged to no focus.
  std::erase_if(seeds, [](const sys::Path& file) {
    const absl::StatusOr<Case> seed =
        ParseCase(sys::ReadFile(file).value_or(""));
    return seed.ok() && generate::IsLarge(seed->graph);
  });
  // Each shipped case goes to one job once, because some of them end the
  // process that runs them.
  if (target == FuzzTargetFor(0) && target != FuzzTarget::kCase) {
    for (size_t share = unused_shipped_seeds_.size() /
                        std::max(options_.jobs - job - 1, 1);
         share > 0; --share) {
      seeds.push_back(unused_shipped_seeds_.back());
      unused_shipped_seeds_.pop_back();
    }
  }
  return jobs_[job].Start(target, rng_.Between(0, INT32_MAX), seeds, has_gpu());
}

absl::Status Fleet::Poll() {
  constexpr int kWaitMilliseconds = 100;
  std::vector<pollfd> channels;
  channels.reserve(jobs_.size());
  for (Job& job : jobs_)
    channels.push_back({.fd = job.channel().fd(), .events = POLLIN});
  poll(channels.data(), channels.size(), kWaitMilliseconds);
  for (int i = 0; i < std::ssize(jobs_); ++i) {
    Job& job = jobs_[i];
    if (channels[i].revents != 0) {
      const absl::StatusOr<sys::Message> message =
          job.channel().Receive(sys::MonotonicNow() + absl::Seconds(30));
      if (!message.ok()) {
        if (const std::optional<store::CaseReport> death = job.Collect())
          TS_RETURN_IF_ERROR(listener_(*death, job.target()));
        TS_RETURN_IF_ERROR(StartJob(i));
      } else if (job.target() == FuzzTarget::kCase) {
        ++store_.tally().self_test_inputs;
      } else {
        TS_ASSIGN_OR_RETURN(const store::CaseReport report,
                            store::ReadCaseReport(*message));
        TS_RETURN_IF_ERROR(listener_(report, job.target()));
      }
    }
    if (job.target() != FuzzTargetFor(i)) TS_RETURN_IF_ERROR(StartJob(i));
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::campaign
