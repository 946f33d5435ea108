// Answers the recorder in one process of the user's program, and passes what it
// reports to the importer.

#ifndef TENSORSIFT_FUZZ_IMPORT_RECORDED_PROCESS_H_
#define TENSORSIFT_FUZZ_IMPORT_RECORDED_PROCESS_H_

#include <cstdint>
#include <deque>
#include <fstream>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "fuzz/import/importer.h"
#include "fuzz/import/process_log.h"
#include "fuzz/recorder/protocol.h"

namespace tensorsift::importer {

class RecordedProcess {
 public:
  // `logs` is the folder in which the process writes its frontend's log.
  RecordedProcess(Importer& importer, const sys::Path& logs, uint64_t id,
                  Values values);

  // Takes a message, and returns the answer to send, or "" if it needs none.
  absl::StatusOr<std::string> Take(const recorder::Header& header,
                                   std::string bytes);
  // Call this when the process has ended.
  void Finish();

  // The files in `logs` that must not be imported again.
  std::vector<sys::Path> LogFiles() const;

 private:
  // A plan that has been executed, or one legacy call.
  struct Call {
    absl::StatusOr<BackendTrace::Execution> execution;
    std::shared_ptr<const CallBuffers>
        buffers;  // Null without an imported graph.
  };

  void TakeRecords(absl::string_view records, uint64_t capture);
  // Reads the lines that the frontend has added to its log.
  void FollowFrontend();
  void TakeLibraries(uint64_t version, absl::string_view paths);
  std::string DescribePlan();
  std::string DescribeLegacyCall();
  // Numbers the call, and returns the answer that lists its buffers.
  std::string Answer(absl::StatusOr<BackendTrace::Execution> execution,
                     const Imported* imported);
  // Takes a message that is about one call.
  absl::Status TakeAbout(const Call& call, const recorder::Header& header,
                         std::string bytes);
  // Returns null for the capture 0.
  CudaGraph* CudaGraphOf(uint64_t capture);

  Importer& importer_;
  Values values_;
  sys::Path frontend_path_;
  sys::Path backend_path_;
  ProcessLog& backend_;
  ProcessLog& frontend_;
  bool has_cudnn_ = false;  // Whether the recorder has reached its cuDNN.
  int64_t backend_lines_ = 0;
  int64_t frontend_lines_ = 0;
  std::streamoff frontend_bytes_ = 0;  // How much of its log has been read.
  std::map<uint64_t, Call> calls_;
  uint64_t last_call_ = 0;
  std::deque<uint64_t>
      legacy_calls_;  // The latest few, which `calls_` still has.
  std::map<uint64_t, CudaGraph*> cuda_graphs_;  // By capture.
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_RECORDED_PROCESS_H_
