// Tests that a failure's detail and API are set where they are known, cross the
// worker's boundary, and are recovered from files of format 1.

#include "engine/graph/detail.h"

#include <string>

#include <gtest/gtest.h>

#include "engine/cudnn/refusal.h"
#include "engine/graph/traits.h"
#include "fuzz/judge/judge.h"
#include "fuzz/triage/finding.h"
#include "fuzz/worker/crash_site.h"
#include "tests/unit/helpers.h"

namespace tensorsift::detail_test {
namespace {

TEST(Detail, ComesFromTheStatusThatCudnnReported) {
  const auto detail = [](const char* message) {
    return DetailOf(cudnn::Refusal("execute", message));
  };
  EXPECT_EQ(detail("CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED"),
            Detail::kCompilationFailed);
  EXPECT_EQ(detail("CUDNN_STATUS_EXECUTION_FAILED_CUDART"),
            Detail::kExecutionFailed);
  EXPECT_EQ(detail("CUDNN_STATUS_NOT_SUPPORTED_SHAPE"), Detail::kNotSupported);
  EXPECT_EQ(detail("CUDNN_STATUS_BAD_PARAM"), Detail::kNone);
}

TEST(Detail, SaysWhichCheckCaughtACrash) {
  EXPECT_EQ(worker::DetailOfCrash("AddressSanitizer: heap-buffer-overflow"),
            Detail::kAddressSanitizer);
  EXPECT_EQ(worker::DetailOfCrash("stl_vector.h:1123: Assertion failed"),
            Detail::kVectorAssertion);
  EXPECT_EQ(worker::DetailOfCrash("AddressSanitizer: SEGV"), Detail::kNone);
}

TEST(Detail, ReachesTheDiagnosisOfAPlanThatRanInAWorker) {
  const auto detail = [](const worker::WorkerOptions& options) {
    return judge::Judge(*worker::WorkerClient::Open(options).value(),
                        CorpusCase("add_column"),
                        {judge::PlanChoice::Parse("eng1")})
        .plans.at(0)
        .detail;
  };
  EXPECT_EQ(detail(FakeWorker("")), Detail::kNone);
  EXPECT_EQ(detail(FakeWorker("does_not_compile")), Detail::kCompilationFailed);
  EXPECT_EQ(detail(FakeWorker("leaves_an_error")), Detail::kExecutionFailed);
  EXPECT_EQ(detail(WithLargeWorkspace(FakeWorker("leaves_an_error"))),
            Detail::kExecutionFailed);
}

// Stores a finding with this reason and engine in format 1, and reads it back.
judge::Diagnosis ReadFromFormatOne(const std::string& reason,
                                   const std::string& engine) {
  const Case failing = CorpusCase("add_column");
  nlohmann::json json = triage::ToJson({.failure = {.failing = failing}});
  json.update({{"format", 1}, {"reason", reason}, {"engines", {engine}}});
  for (const char* key : {"library", "api", "detail", "on_plain_buffers"})
    json.erase(key);
  return triage::ReadFinding(json.dump(), FormatCase(failing))
      .value()
      .failure.diagnosis;
}

TEST(Detail, IsRecoveredFromAFindingOfFormatOne) {
  const judge::Diagnosis fault = ReadFromFormatOne(
      "CUDA_ERROR_ILLEGAL_INSTRUCTION; on plain cudaMalloc buffers: pass",
      "eng1");
  EXPECT_EQ(fault.detail, Detail::kIllegalInstruction);
  EXPECT_EQ(fault.on_plain_buffers, Verdict::kPass);
  EXPECT_EQ(fault.api, Api::kGraphApi);

  const judge::Diagnosis late = ReadFromFormatOne(
      "y is wrong; only in the last run, whose stream does not block",
      std::string(kTransformPlan));
  EXPECT_EQ(late.detail, Detail::kOnlyOnSideStream);
  EXPECT_EQ(late.on_plain_buffers, std::nullopt);
  EXPECT_EQ(late.api, Api::kTransform);
}

TEST(Detail, AFindingOfFormatTwoKeepsItsFieldsWhateverItsReasonSays) {
  triage::Finding finding{.failure = {.failing = CorpusCase("add_column")}};
  finding.failure.diagnosis = {.reason = "the tensor ILLEGAL_INSTRUCTION",
                               .api = Api::kTransform,
                               .detail = Detail::kOnlyOnSideStream,
                               .on_plain_buffers = Verdict::kMismatch};
  const judge::Diagnosis read =
      triage::ReadFinding(triage::ToJson(finding).dump(),
                          FormatCase(finding.failure.failing))
          .value()
          .failure.diagnosis;
  EXPECT_EQ(read.api, Api::kTransform);
  EXPECT_EQ(read.detail, Detail::kOnlyOnSideStream);
  EXPECT_EQ(read.on_plain_buffers, Verdict::kMismatch);
}

}  // namespace
}  // namespace tensorsift::detail_test
