// Listens for the recorders in the processes of the user's program.

#ifndef TENSORSIFT_FUZZ_IMPORT_RECORDER_SERVER_H_
#define TENSORSIFT_FUZZ_IMPORT_RECORDER_SERVER_H_

#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/import/recorded_process.h"
#include "fuzz/system/descriptor.h"

namespace tensorsift::importer {

// Serves on a thread of its own, from Start until Stop. Nothing else may use
// the importer in that time.
class RecorderServer {
 public:
  RecorderServer(Importer& importer, sys::Path logs, Values values)
      : importer_(importer), logs_(std::move(logs)), values_(values) {}
  RecorderServer(const RecorderServer&) = delete;
  RecorderServer& operator=(const RecorderServer&) = delete;
  ~RecorderServer() { Stop().IgnoreError(); }

  // Returns the name of the socket, for recorder::kSocketVariable.
  absl::StatusOr<std::string> Start();
  // Takes the messages that have been sent so far. Returns the first error
  // that any message has led to.
  absl::Status Stop();

  // The logs of the processes that were recorded. Call it after Stop.
  const std::vector<sys::Path>& followed_logs() const { return followed_logs_; }

 private:
  struct Client {
    explicit Client(sys::Descriptor accepted) : socket(std::move(accepted)) {}

    sys::Descriptor socket;
    std::optional<RecordedProcess> process;  // Set by the first message.
  };

  void Serve();
  void Accept();
  // Reads and answers one message. Returns false if the client is gone.
  bool ServeMessage(Client& client);
  void Finish(Client& client);

  Importer& importer_;
  sys::Path logs_;
  Values values_;
  sys::Descriptor listener_;
  std::list<Client> clients_;
  std::vector<sys::Path> followed_logs_;
  absl::Status status_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_RECORDER_SERVER_H_
