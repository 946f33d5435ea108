#include "fuzz/system/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include <absl/time/clock.h>

#include "engine/graph/status_macros.h"

namespace tensorsift {

// A frame is its length and then parts, each after its own length. The first
// part is the header, in MessagePack, which takes text that is not UTF-8.
namespace {

constexpr uint64_t kMaxFrameBytes = uint64_t{1} << 32;

void AppendLength(uint64_t length, std::string& frame) {
  frame.append(reinterpret_cast<const char*>(&length), sizeof(length));
}

absl::Status Gone() {
  return absl::UnavailableError("the other process is gone");
}
absl::Status Garbled() {
  return absl::InternalError("another process sent a garbled message");
}
bool MustWait() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

absl::Status Channel::Send(const Message& message, absl::Time deadline) {
  std::string header;
  nlohmann::json::to_msgpack(message.header, header);
  uint64_t length = sizeof(uint64_t) + header.size();
  for (const std::string& blob : message.blobs)
    length += sizeof(uint64_t) + blob.size();

  std::string frame;
  frame.reserve(sizeof(uint64_t) + length);
  AppendLength(length, frame);
  AppendLength(header.size(), frame);
  frame += header;
  for (const std::string& blob : message.blobs) {
    AppendLength(blob.size(), frame);
    frame += blob;
  }

  for (size_t sent = 0; sent < frame.size();) {
    const ssize_t count = send(fd(), &frame[sent], frame.size() - sent,
                               MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += count;
    } else {
      TS_RETURN_IF_ERROR(MustWait() ? Await(POLLOUT, deadline) : Gone());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Message> Channel::Receive(absl::Time deadline) {
  uint64_t length = 0;
  TS_RETURN_IF_ERROR(Read(&length, sizeof(length), deadline));
  if (length > kMaxFrameBytes) return Garbled();
  std::string frame(length, '\0');
  TS_RETURN_IF_ERROR(Read(frame.data(), length, deadline));

  Message message;
  for (size_t at = 0; at < frame.size(); at += length) {
    if (frame.size() - at < sizeof(length)) return Garbled();
    std::memcpy(&length, &frame[at], sizeof(length));
    at += sizeof(length);
    if (frame.size() - at < length) return Garbled();
    message.blobs.push_back(frame.substr(at, length));
  }
  if (message.blobs.empty()) return Garbled();
  message.header = nlohmann::json::from_msgpack(
      message.blobs.front(), /*strict=*/true, /*allow_exceptions=*/false);
  message.blobs.erase(message.blobs.begin());
  if (message.header.is_discarded()) return Garbled();
  return message;
}

bool Channel::HasMessageBy(absl::Time deadline) const {
  return Await(POLLIN, deadline).ok();
}

absl::Status Channel::Await(int events, absl::Time deadline) const {
  pollfd socket{.fd = fd(), .events = static_cast<int16_t>(events)};
  while (true) {
    const absl::Duration left = std::clamp(
        deadline - absl::Now(), absl::ZeroDuration(), absl::Minutes(1));
    const int ready =
        poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(left)));
    if (ready > 0) return absl::OkStatus();
    if (ready == 0 && left == absl::ZeroDuration())
      return absl::DeadlineExceededError("no answer came in time");
  }
}

absl::Status Channel::Read(void* to, size_t bytes, absl::Time deadline) const {
  for (size_t received = 0; received < bytes;) {
    const ssize_t count = recv(fd(), static_cast<char*>(to) + received,
                               bytes - received, MSG_DONTWAIT);
    if (count > 0) {
      received += count;
    } else {
      TS_RETURN_IF_ERROR(count < 0 && MustWait() ? Await(POLLIN, deadline)
                                                 : Gone());
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorsift
