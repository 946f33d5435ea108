#ifndef TENSORSIFT_FUZZ_SYSTEM_CHANNEL_H_
#define TENSORSIFT_FUZZ_SYSTEM_CHANNEL_H_

#include <string>
#include <utility>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>
#include <nlohmann/json.hpp>

#include "fuzz/system/descriptor.h"

namespace tensorsift {

struct Message {
  nlohmann::json header;
  std::vector<std::string> blobs;  // Sent as they are, however large.
};

// One end of a socket that carries whole messages. Calls fail as unavailable
// when the other end is gone, and as deadline exceeded when it is too slow.
class Channel {
 public:
  Channel() = default;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }

  absl::Status Send(const Message& message,
                    absl::Time deadline = absl::InfiniteFuture());
  absl::StatusOr<Message> Receive(absl::Time deadline = absl::InfiniteFuture());

  // Whether Receive would find something, or the end, by then.
  bool HasMessageBy(absl::Time deadline) const;

 private:
  absl::Status Await(int events, absl::Time deadline) const;
  absl::Status Write(const std::string& bytes, absl::Time deadline) const;
  absl::Status Read(void* to, size_t bytes, absl::Time deadline) const;

  Descriptor socket_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_CHANNEL_H_
