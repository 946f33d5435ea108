// Tests StaticChecker, which answers `tensorsift check`.

#include <optional>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fuzz/check/check.h"
#include "tests/unit/helpers.h"

namespace tensorsift::static_check_test {
namespace {

check::StaticChecker CheckerFor(std::optional<Version> cudnn) {
  check::CheckConfig config;
  config.worker = FakeWorker("");
  config.platform.cudnn = cudnn;
  return check::StaticChecker::Open(config).value();
}

TEST(StaticChecker, TellsAValidGraphFromAnInvalidOne) {
  check::StaticChecker checker = CheckerFor(Version{9, 19, 0});
  EXPECT_TRUE(checker.Check(OneOp({"neg"}, {{1, 3, 4}}, {1, 3, 4})).IsClean());
  const check::CheckResult invalid =
      checker.Check(OneOp({"neg"}, {{1, 3, 4}}, {1, 3, 5}));
  EXPECT_TRUE(invalid.violation.has_value());
  EXPECT_FALSE(invalid.IsClean());
}

TEST(StaticChecker, AKnownIssueHitsItsOwnFailingCase) {
  check::StaticChecker checker = CheckerFor(Version{9, 19, 0});
  const check::CheckResult result =
      checker.Check(CorpusCase("conv_padded_output"));
  EXPECT_FALSE(result.violation.has_value());
  EXPECT_FALSE(result.IsClean());
}

TEST(StaticChecker, TheAskedReleaseComesBeforeTheOneOfTheCapture) {
  Case captured = OneOp({"neg"}, {{1, 3, 4}}, {1, 3, 4});
  captured.used_on = "9.10.2";
  EXPECT_EQ(CheckerFor(std::nullopt).Check(captured).library->platform().cudnn,
            (Version{9, 10, 2}));
  EXPECT_EQ(
      CheckerFor(Version{9, 19, 0}).Check(captured).library->platform().cudnn,
      (Version{9, 19, 0}));
}

}  // namespace

}  // namespace tensorsift::static_check_test
