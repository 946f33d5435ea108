// Tests RunImport and RunCapture on a backend log of one convolution.

#include "fuzz/import/run_import.h"

#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fuzz/system/scratch_folder.h"

namespace tensorsift::run_import_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Returns the line that cuDNN's backend logs for a small convolution.
std::string LogOfConvolution() {
  auto graph = nlohmann::json::parse(R"({
    "cudnnVersion": 91900, "schemaVersion": 4, "operationGraph": {
      "tensors": [
        {"name": "1", "dim": [1, 4, 8, 8], "stride": [256, 64, 8, 1]},
        {"name": "2", "dim": [4, 4, 3, 3], "stride": [36, 9, 3, 1]},
        {"name": "3", "dim": [1, 4, 8, 8], "stride": [256, 64, 8, 1]}],
      "nodes": [{
        "operation": "CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR",
        "mode": "CUDNN_CROSS_CORRELATION", "mathPrec": "CUDNN_DATA_FLOAT",
        "pad": [1, 1], "stride": [1, 1], "dilation": [1, 1],
        "X": "1", "W": "2", "Y": "3"}]}})");
  for (nlohmann::json& tensor : graph["operationGraph"]["tensors"])
    tensor.update({{"dataType", "CUDNN_DATA_FLOAT"},
                   {"isVirtual", false},
                   {"isByValue", false},
                   {"ptrAlignment", 32}});
  return "i!     apiLog: type=json; val=" + graph.dump() + ";\n";
}

TEST(RunImport, StoresAGraphOnceAndGoesOnAfterAnUnreadableLog) {
  const sys::ScratchFolder folder;
  importer::ImportConfig config{{folder.path() / "backend.log"},
                                folder.path() / "cases"};
  ASSERT_TRUE(sys::WriteFile(config.logs[0], LogOfConvolution()).ok());
  const importer::ImportReport first = importer::RunImport(config);
  ASSERT_TRUE(first.status.ok()) << first.status;
  EXPECT_THAT(first.stored.value().changes,
              ElementsAre(importer::CaseChange::kNew));
  EXPECT_TRUE(sys::Exists(config.out / first.imported.cases.at(0).file_name));

  config.logs.insert(config.logs.begin(), folder.path() / "absent.log");
  const importer::ImportReport second = importer::RunImport(config);
  EXPECT_EQ(second.errors.size(), 1U);
  EXPECT_THAT(second.stored.value().changes,
              ElementsAre(importer::CaseChange::kNone));
}

TEST(RunImport, AFileThatIsNoLogIsBadInputAndCreatesNoFolder) {
  const sys::ScratchFolder folder;
  const importer::ImportConfig config{{folder.path() / "text.log"},
                                      folder.path() / "cases"};
  ASSERT_TRUE(sys::WriteFile(config.logs[0], "epoch 1\n").ok());
  const importer::ImportReport report = importer::RunImport(config);
  ASSERT_EQ(report.errors.size(), 1U);
  EXPECT_TRUE(absl::IsInvalidArgument(report.errors[0]));
  EXPECT_FALSE(sys::Exists(config.out));
}

TEST(RunCapture, RecordsThatTheProgramFailed) {
  const sys::ScratchFolder folder;
  const importer::ImportReport report =
      importer::RunCapture({{"false"}, folder.path() / "cases"});
  ASSERT_EQ(report.errors.size(), 1U);
  EXPECT_THAT(std::string(report.errors[0].message()),
              HasSubstr("false ended with exit code 1"));
  EXPECT_THAT(
      sys::ReadFile(folder.path() / "cases" / importer::kCaptureFile).value(),
      HasSubstr("graphs may be missing"));
}

}  // namespace

}  // namespace tensorsift::run_import_test
