// Writes and reads whole messages on a Unix socket, one thread at a time.

#include "fuzz/recorder/link.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <new>
#include <string>

namespace tensorsift::recorder {

namespace {

constexpr int kNotTried = -2;
constexpr int kClosed = -1;

std::mutex link_mutex;
int link_socket = kNotTried;

// Calls send or recv until all bytes are through. A failure closes the link,
// and the program runs on unrecorded.
template <typename Byte>
void Transfer(auto function, Byte* bytes, size_t count) {
  while (count > 0 && link_socket >= 0) {
    const ssize_t done = function(link_socket, bytes, count, MSG_NOSIGNAL);
    if (done > 0) {
      bytes += done;
      count -= done;
    } else if (done == 0 || errno != EINTR) {
      close(link_socket);
      link_socket = kClosed;
    }
  }
}

void Write(Header header, const std::vector<std::string_view>& parts) {
  for (const std::string_view part : parts) header.bytes += part.size();
  // Small parts go with the header, which saves system calls.
  constexpr size_t kLargeBytes = 1 << 16;
  std::string start(reinterpret_cast<const char*>(&header), sizeof(header));
  auto part = parts.begin();
  for (; part != parts.end() && part->size() < kLargeBytes; ++part)
    start += *part;
  Transfer(send, start.data(), start.size());
  for (; part != parts.end(); ++part)
    Transfer(send, part->data(), part->size());
}

// A forked child makes a connection of its own. Another thread of its parent
// may have held the mutex.
void ForgetParentsLink() {
  new (&link_mutex) std::mutex;
  if (link_socket >= 0) close(link_socket);
  link_socket = kNotTried;
}

void ConnectOnce() {
  if (link_socket != kNotTried) return;
  link_socket = kClosed;
  const char* path = std::getenv(kSocketVariable);
  if (path == nullptr) return;
  pthread_atfork(nullptr, nullptr, ForgetParentsLink);
  // The name is in the abstract namespace, which a leading zero byte selects.
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string_view(path).copy(address.sun_path + 1,
                              sizeof(address.sun_path) - 1);
  const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof(address)) !=
      0) {
    close(fd);
    return;
  }
  link_socket = fd;
  Write({.kind = Kind::kHello, .number = static_cast<uint64_t>(getpid())}, {});
}

}  // namespace

bool IsConnected() {
  const std::scoped_lock lock(link_mutex);
  ConnectOnce();
  return link_socket >= 0;
}

void Send(Header header, const std::vector<std::string_view>& parts) {
  const std::scoped_lock lock(link_mutex);
  Write(header, parts);
}

Wanted Ask(Header header, std::string_view records) {
  const std::scoped_lock lock(link_mutex);
  Write(header, {records});
  Header answer{};
  Transfer(recv, reinterpret_cast<char*>(&answer), sizeof(answer));
  if (link_socket < 0) return {};
  Wanted wanted{answer.call,
                std::vector<Buffer>(answer.bytes / sizeof(Buffer))};
  Transfer(recv, reinterpret_cast<char*>(wanted.buffers.data()), answer.bytes);
  return link_socket < 0 ? Wanted() : wanted;
}

}  // namespace tensorsift::recorder
