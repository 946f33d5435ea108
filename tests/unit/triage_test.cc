// Tests the stages of triage on a fake worker with planted bugs, and the
// signatures, stored files and reports of findings.

#include <string>

#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/validator.h"
#include "fuzz/campaign/triage_queue.h"
#include "fuzz/generate/generator.h"
#include "fuzz/judge/judge.h"
#include "fuzz/judge/signing.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/triage/evidence.h"
#include "fuzz/worker/crash_site.h"
#include "tests/unit/helpers.h"

namespace tensorsift::triage_test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kGapCause = "wrong kernel: eng1, conv, output has gaps";

triage::Finding RawFinding(const worker::WorkerOptions& options,
                           const Case& test_case) {
  const auto worker = worker::WorkerClient::Open(options).value();
  return {
      judge::FailuresOf(test_case, judge::Judge(*worker, test_case, {})).at(0),
      worker->environment()};
}

// Returns failures of generated convolutions whose output has gaps. The cases
// also have whatever other traits were drawn.
std::vector<triage::Finding> GapFailures(size_t count) {
  const auto worker =
      worker::WorkerClient::Open(FakeWorker("ignores_gaps")).value();
  generate::Rng rng(5);
  std::vector<triage::Finding> findings;
  while (findings.size() < count) {
    const Case drawn = generate::Generate(rng, generate::Focus::kConv);
    if (FindViolation(drawn.graph) ||
        SpanElements(drawn.graph.tensors[2]) ==
            ElementCount(drawn.graph.tensors[2].dim))
      continue;
    for (const judge::Failure& failure :
         judge::FailuresOf(drawn, judge::Judge(*worker, drawn, {})))
      findings.push_back({failure, worker->environment()});
  }
  return findings;
}

TEST(Triage, ReducesEveryCaseOfOneFaultToOneSignature) {
  for (const triage::Finding& raw : GapFailures(12)) {
    EXPECT_EQ(triage::Group(raw, {FakeWorker("ignores_gaps")})
                  .value()
                  .finding.signature(),
              kGapCause)
        << FormatCase(raw.failure.failing);
  }
}

TEST(Triage, ALowRankThatIsNotNeededMakesNoSecondCause) {
  const worker::WorkerOptions worker = FakeWorker("wrong_element");
  const triage::TriageResult grouped =
      triage::Group(RawFinding(worker, CorpusCase("add_rank2")), {worker})
          .value();
  EXPECT_THAT(grouped.finding.signature(), Not(HasSubstr("rank 2")));
  EXPECT_EQ(grouped.finding.failure.failing.graph.tensors[0].rank(), 3);
}

TEST(Triage, LeavesASmallConfirmedCaseWithItsNeighbourAndEvidence) {
  const triage::TriageOptions options{FakeWorker("ignores_gaps")};
  const triage::TriageResult done =
      triage::Finish(triage::Group(RawFinding(options.worker,
                                              CorpusCase("conv_padded_output")),
                                   options)
                         .value()
                         .finding,
                     options)
          .value();
  const triage::Finding& finding = done.finding;
  EXPECT_EQ(finding.what_matters,
            "Fails only when the output has a gap between channels.");
  EXPECT_EQ(finding.repeats, 3);
  EXPECT_EQ(finding.failure.failing.graph.tensors[2].dim, Dims({1, 2, 1, 1}));
  EXPECT_FALSE(finding.failure.failing.graph.tensors[0].values.empty());
  EXPECT_THAT(done.attachments.at("report.md"),
              HasSubstr(R"(graph.deselect_engines({"eng1_"}))"));
  EXPECT_THAT(done.attachments.at("repro.cc"), HasSubstr("eng1_k1=1"));
  EXPECT_EQ(
      judge::Judge(*worker::WorkerClient::Open(options.worker).value(),
                   ParseCase(done.attachments.at("neighbour.json")).value(), {})
          .verdict,
      Verdict::kPass);

  const triage::Finding read =
      triage::ReadFinding(triage::ToJson(finding).dump(),
                          FormatCase(finding.failure.failing))
          .value();
  EXPECT_EQ(triage::ToJson(read), triage::ToJson(finding));
}

TEST(Triage, HasANeighbourBeforeTheCaseIsShrunk) {
  const triage::TriageOptions options{FakeWorker("ignores_gaps")};
  const triage::TriageResult grouped =
      triage::Group(GapFailures(1).front(), options).value();
  const Case neighbour =
      ParseCase(grouped.attachments.at("neighbour.json")).value();
  EXPECT_EQ(judge::Judge(*worker::WorkerClient::Open(options.worker).value(),
                         neighbour, {})
                .verdict,
            Verdict::kPass);
}

TEST(Triage, KeepsAFailureThatDoesNotRepeatAsFlaky) {
  const sys::ScratchFolder scratch;
  const triage::TriageOptions options{
      FakeWorker("wrong_once", scratch.path() / "state")};
  const triage::Finding finding =
      triage::Group(RawFinding(options.worker, CorpusCase("conv_dilated")),
                    options)
          .value()
          .finding;
  EXPECT_EQ(triage::DescribeRepeats(finding),
            "flaky: repeats 0 of 3 times in a fresh worker");
  EXPECT_EQ(finding.stage, triage::Stage::kDone);
}

TEST(Triage, AHangIsRepeatedOnceMoreAtTheEnd) {
  triage::TriageOptions options{.worker = FakeWorker("hang"),
                                .gather_evidence = false};
  options.worker.execute_deadline = absl::Milliseconds(300);
  options.reduction_time_limit = absl::ZeroDuration();
  const triage::Finding raw =
      RawFinding(options.worker, CorpusCase("conv_packed"));
  EXPECT_EQ(
      triage::DescribeRepeats(triage::Finish(raw, options).value().finding),
      "repeats 1 of 1 times in a fresh worker");
}

TEST(Triage, AReproducerReplacesTheNoteThatThereWasNone) {
  const sys::ScratchFolder scratch;
  store::CampaignStore store =
      store::CampaignStore::Open(scratch.path(), {}).value();
  const triage::Finding finding = GapFailures(1).front();
  const sys::Path folder = scratch.path() / "findings" / finding.Id();
  ASSERT_EQ(store.Put(finding, {{"repro.py.txt", triage::kNoReproducer}}),
            absl::OkStatus());
  ASSERT_TRUE(std::filesystem::exists(folder / "repro.py.txt"));
  ASSERT_EQ(store.Put(finding, {{"repro.py", "pass"}}), absl::OkStatus());
  EXPECT_TRUE(std::filesystem::exists(folder / "repro.py"));
  EXPECT_FALSE(std::filesystem::exists(folder / "repro.py.txt"));

  ASSERT_EQ(sys::WriteFile(folder / "repro.py.txt", "mine"), absl::OkStatus());
  ASSERT_EQ(store.Put(finding, {{"repro.py", "pass"}}), absl::OkStatus());
  EXPECT_EQ(sys::ReadFile(folder / "repro.py.txt").value_or(""), "mine");
}

TEST(Triage, KeepsTheEarlierCasesThatAFailureNeeds) {
  const triage::TriageOptions options{
      .worker = FakeWorker("wrong_after_another"), .gather_evidence = false};
  Case failing = CorpusCase("add_column");
  failing.run.before = {CorpusCase("add_rank2"), CorpusCase("chain_50"),
                        CorpusCase("conv_dilated")};
  const triage::Finding finding =
      triage::Finish(triage::Group(RawFinding(options.worker, failing), options)
                         .value()
                         .finding,
                     options)
          .value()
          .finding;
  EXPECT_EQ(finding.failure.failing.run.before.size(), 1U);
  EXPECT_EQ(finding.repeats, 3);
}

TEST(Triage, TheQueueCountsEveryFailureOnceUnderItsCause) {
  const sys::ScratchFolder scratch;
  store::CampaignStore store =
      store::CampaignStore::Open(scratch.path(), {}).value();
  campaign::TriageQueue queue(store, {FakeWorker("ignores_gaps")}, nullptr,
                              {.on_new_cause = [](const triage::Finding&) {},
                               .on_harness_error =
                                   [](const std::string& reason, const Case&) {
                                     return absl::InternalError(reason);
                                   }});
  for (const triage::Finding& raw : GapFailures(20)) {
    store.tally().seconds += 5;
    ASSERT_EQ(queue.Submit(raw), absl::OkStatus());
  }
  ASSERT_GT(store.findings().size(), 3U);
  do {
    absl::SleepFor(absl::Milliseconds(10));
    ASSERT_EQ(queue.Pump(3, /*fuzzing=*/true), absl::OkStatus());
  } while (queue.busy());
  ASSERT_EQ(store.Flush(), absl::OkStatus());

  const store::CampaignStore stored =
      store::CampaignStore::Read(scratch.path()).value();
  const std::vector<store::Cause> causes = stored.catalog().Causes();
  ASSERT_EQ(causes.size(), 1U);
  const triage::Finding& finding = *causes[0].head;
  EXPECT_EQ(finding.signature(), kGapCause);
  EXPECT_EQ(causes[0].count, 20);
  EXPECT_EQ(finding.first_seen, 5);
  EXPECT_GT(causes[0].variants.size(), 3U);
  for (const triage::Finding* variant : causes[0].variants) {
    EXPECT_EQ(variant->match, triage::Match::kSame) << variant->signature();
    EXPECT_EQ(stored.FolderOf(*variant),
              scratch.path() / "variants" / variant->Id());
  }
  EXPECT_EQ(finding.stage, triage::Stage::kDone);
  EXPECT_TRUE(sys::ReadFile(stored.FolderOf(finding) / "original.json").ok());
}

TEST(Triage, AFindingOfTheFirstReleaseIsUpgradedOnLoading) {
  triage::Finding finding{{CorpusCase("add_column"), {Verdict::kMismatch}}};
  finding.stage = triage::Stage::kDone;
  finding.known_as = "known issue some";
  nlohmann::json json = triage::ToJson(finding);
  json["format"] = 1;
  for (const char* key :
       {"needs", "extent", "cut_short", "pytorch", "known_issue", "known_title",
        "known_releases", "variant_of", "match", "tested", "ruled_out",
        "keeps_folder", "baseline_cause", "came_after_baseline", "files"})
    ASSERT_EQ(json.erase(key), 1U) << key;
  const absl::StatusOr<triage::Finding> read =
      triage::ReadFinding(json.dump(), FormatCase(finding.failure.failing));
  ASSERT_EQ(read.status(), absl::OkStatus());
  EXPECT_EQ(read->known_issue, "some");
  EXPECT_EQ(read->match, triage::Match::kSame);
  EXPECT_TRUE(read->pinned_in_findings_folder);
}

bool Explains(const char* cause, const char* failure) {
  const auto of = [](const char* signature) {
    return match::Fingerprint(Signature::Parse(signature), Library::kCudnn,
                              Api::kGraphApi);
  };
  match::Fingerprint raw = of(failure);
  raw.reduction = match::Reduction::kNone;
  return match::Compare(raw, {{of(cause)}}).strength >=
         match::Strength::kLikely;
}

TEST(Signature, StoredTextIsReadIntoItsPartsAndPrintsTheSame) {
  const Signature read = Signature::Parse(
      "wrong kernel: eng2, attention, grouped heads, low scores");
  EXPECT_EQ(read.engine, "eng2");
  EXPECT_EQ(read.families, std::vector{Family::kAttention});
  EXPECT_EQ(read.traits.front().id, "gqa");
  EXPECT_EQ(read.traits.back().id, "data:low_logits");
  EXPECT_EQ(Signature::Parse("crash: std::map<int, conv>::at").site,
            "std::map<int, conv>::at");
  for (const KnownIssue& issue : BuiltInKnownIssues()) {
    for (const Observation& seen : issue.seen)
      EXPECT_EQ(seen.cause.WithGeneratedText().text, seen.signature);
  }
}

TEST(Signature, ACauseExplainsOnlyFailuresWithAllThatItNeeds) {
  EXPECT_TRUE(
      Explains(kGapCause, "wrong kernel: eng1, conv, groups, output has gaps"));
  EXPECT_FALSE(Explains(kGapCause, "wrong kernel: eng1, conv, groups"));
  EXPECT_FALSE(
      Explains(kGapCause, "execute_error: eng1, conv, output has gaps"));
  EXPECT_FALSE(Explains("wrong kernel: eng1, pointwise, rank 4",
                        "wrong kernel: eng1, pointwise, rank 4, broadcast"));
  EXPECT_TRUE(Explains("wrong kernel: eng1, pointwise, rank 2",
                       "wrong kernel: eng1, pointwise, rank 2, broadcast"));
}

TEST(Signature, CrashesInALibraryWithoutSymbolsGoByTheirGraphsToo) {
  const Case sum = CorpusCase("add_rank2");
  const auto signature = [&](const char* site) {
    return judge::SignatureOf(Topology(sum.graph), Pattern::kIntegers,
                              {.verdict = Verdict::kCrash, .site = site}, {})
        .text;
  };
  EXPECT_EQ(signature("libcudnn_graph"),
            "crash: libcudnn_graph, pointwise, rank 2");
  EXPECT_EQ(signature("fe::build"), "crash: fe::build");
}

TEST(Signature, TheIdNeverChanges) {
  triage::Finding finding;
  finding.failure.diagnosis.signature = Signature::Parse(
      "crash: cudnn_frontend::OperationGraphBuilder_v8::setOperationGraph");
  EXPECT_EQ(finding.Id(), "fb6678a46c");
}

TEST(Signature, ACrashIsNamedAfterItsFirstFrameOutsideTheRuntime) {
  EXPECT_EQ(worker::CrashSite(
                "==1==ERROR\n"
                "    #0 0x1 in __asan_memcpy (/b/fuzz+0x1)\n"
                "    #1 0x2 in std::array<int, 50ul>::operator[](unsigned "
                "long) /usr/array:2:7\n"
                "    #2 0x3 in void fe::(anonymous "
                "namespace)::Builder<a<b>>::set(long, int) const /x/y.h:1\n"),
            "fe::Builder::set");
  EXPECT_EQ(worker::CrashSite("  #0 0x1 (/lib/libc.so.6)\n  #1 0x2 "
                              "(/opt/libcudnn_graph.so.9+0x1f)"),
            "libcudnn_graph");
  EXPECT_EQ(worker::CrashSite(
                "  #0 0x1 in nlohmann::detail::to_json() (/b/fuzz+0x1)\n"
                "  #1 0x2 in fe::Node::serialize() (/b/fuzz+0x2)"),
            "fe::Node::serialize");
  EXPECT_EQ(worker::CrashSite("no stack"), "");
}

TEST(Report, TextFromACaseCannotLeaveItsBlock) {
  triage::Finding finding{
      {CorpusCase("add_column"), {Verdict::kMismatch, "```\n# injected"}}};
  finding.what_matters = "<script>";
  const std::string report = triage::MarkdownReport(finding, {});
  EXPECT_THAT(report, HasSubstr("````\nmismatch\n```\n# injected\n````"));
  EXPECT_THAT(report, Not(HasSubstr("<script>")));
}

TEST(Tally, CountsDistinctPlansInBoundedMemory) {
  store::DistinctCount count;
  for (int round = 0; round < 2; ++round) {
    oracle::SplitMix random(1);
    for (int i = 0; i < 200000; ++i) count.Add(random.Next());
  }
  EXPECT_NEAR(static_cast<double>(count.Estimate()), 200000, 4000);
  EXPECT_LE(count.sample.size(), store::DistinctCount::kExactUpTo);
}

}  // namespace
}  // namespace tensorsift::triage_test
