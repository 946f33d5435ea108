// Sends and receives messages between two processes over a socket, with
// deadlines.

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

namespace tensorsift::sys {

// One message: structured data, followed by any number of byte strings.
struct Message {
  nlohmann::json header;
  std::vector<std::string>
      blobs;  // Raw bytes, which are sent without encoding.
};

// One end of a socket that carries whole messages. A call fails as unavailable
// when the other end is closed, and as deadline exceeded when the other end is
// too slow. Deadlines are times of MonotonicNow.
class Channel {
 public:
  Channel() = default;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }

  absl::Status Send(const Message& message,
                    absl::Time deadline = absl::InfiniteFuture());
  absl::StatusOr<Message> Receive(absl::Time deadline = absl::InfiniteFuture());

  // Waits until a message starts to arrive or the other end closes. Returns
  // false if neither has happened by `deadline`.
  bool HasMessageBy(absl::Time deadline) const;

 private:
  // Waits until one of these poll() events occurs on the socket.
  absl::Status Await(int events, absl::Time deadline) const;
  absl::Status Write(const std::string& bytes, absl::Time deadline) const;
  absl::Status Read(void* to, size_t bytes, absl::Time deadline) const;

  Descriptor socket_;
};

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_CHANNEL_H_
