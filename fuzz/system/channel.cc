// Implements a channel's wire format. A frame is its total length followed by
// its parts, each preceded by its own length. The first part is the header,
// encoded as MessagePack because that, unlike JSON, can hold text that is not
// UTF-8.

#include "fuzz/system/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "engine/graph/status_macros.h"
#include "fuzz/system/clock.h"

namespace tensorsift::sys {

namespace {

constexpr uint64_t kMaxFrameBytes = uint64_t{1} << 32;
// A blob of at least this size is written directly, because copying it into the
// frame would cost more than another system call.
constexpr size_t kLargeBytes = 1 << 16;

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
  AppendLength(length, frame);
  AppendLength(header.size(), frame);
  frame += header;
  for (const std::string& blob : message.blobs) {
    AppendLength(blob.size(), frame);
    if (blob.size() < kLargeBytes) {
      frame += blob;
      continue;
    }
    TS_RETURN_IF_ERROR(Write(std::exchange(frame, {}), deadline));
    TS_RETURN_IF_ERROR(Write(blob, deadline));
  }
  return Write(frame, deadline);
}

absl::StatusOr<Message> Channel::Receive(absl::Time deadline) {
  uint64_t left = 0;
  TS_RETURN_IF_ERROR(Read(&left, sizeof(left), deadline));
  if (left > kMaxFrameBytes) return Garbled();

  Message message;
  for (uint64_t length = 0; left > 0; left -= length) {
    if (left < sizeof(length)) return Garbled();
    TS_RETURN_IF_ERROR(Read(&length, sizeof(length), deadline));
    left -= sizeof(length);
    if (left < length) return Garbled();
    TS_RETURN_IF_ERROR(Read(message.blobs.emplace_back(length, '\0').data(),
                            length, deadline));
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
        deadline - MonotonicNow(), absl::ZeroDuration(), absl::Minutes(1));
    const int ready =
        poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(left)));
    if (ready > 0) return absl::OkStatus();
    if (ready == 0 && left == absl::ZeroDuration())
      return absl::DeadlineExceededError("no answer came in time");
  }
}

absl::Status Channel::Write(const std::string& bytes,
                            absl::Time deadline) const {
  for (size_t sent = 0; sent < bytes.size();) {
    const ssize_t count = send(fd(), &bytes[sent], bytes.size() - sent,
                               MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += count;
    } else {
      TS_RETURN_IF_ERROR(MustWait() ? Await(POLLOUT, deadline) : Gone());
    }
  }
  return absl::OkStatus();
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

}  // namespace tensorsift::sys
