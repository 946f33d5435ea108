// Polls a Unix socket and its clients, and reads one whole message at a time.

#include "fuzz/import/recorder_server.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <random>

#include <absl/strings/str_format.h>

namespace tensorsift::importer {

namespace {

// Calls send or recv until all bytes are through, and returns whether they are.
template <typename Byte>
bool TransferAll(auto function, const sys::Descriptor& socket, Byte* bytes,
                 size_t count) {
  while (count > 0) {
    const ssize_t done = function(socket.get(), bytes, count, MSG_NOSIGNAL);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    bytes += done;
    count -= done;
  }
  return true;
}

}  // namespace

absl::StatusOr<std::string> RecorderServer::Start() {
  // A name in the abstract namespace needs no folder, whose path could be too
  // long for a socket.
  std::string name =
      absl::StrFormat("tensorsift-%d-%08x", getpid(), std::random_device()());
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, name.size());
  listener_ = sys::Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener_.get(), reinterpret_cast<sockaddr*>(&address),
           sizeof(address)) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0)
    return sys::SystemError("listen on", name);
  thread_ = std::thread([this] { Serve(); });
  return name;
}

absl::Status RecorderServer::Stop() {
  is_stopping_ = true;
  if (thread_.joinable()) thread_.join();
  return status_;
}

void RecorderServer::Serve() {
  constexpr int kPollMilliseconds = 10;
  bool has_shut_down = false;
  while (!has_shut_down || !clients_.empty()) {
    const bool is_stopping = is_stopping_;
    std::vector<pollfd> sockets = {{listener_.get(), POLLIN}};
    for (const Client& client : clients_)
      sockets.push_back({client.socket.get(), POLLIN});
    poll(sockets.data(), sockets.size(), kPollMilliseconds);
    auto polled = sockets.begin();
    clients_.remove_if([&](Client& client) {
      if ((++polled)->revents == 0 || ServeMessage(client)) return false;
      Finish(client);
      return true;
    });
    if (sockets.front().revents != 0) {
      Accept();
    } else if (is_stopping && !std::exchange(has_shut_down, true)) {
      // A process that outlives the program can send no more, and what it has
      // sent is still read.
      listener_ = {};
      for (const Client& client : clients_)
        shutdown(client.socket.get(), SHUT_RD);
    }
  }
}

void RecorderServer::Accept() {
  sys::Descriptor socket(
      accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t size = sizeof(peer);
  // Any user of the host can reach an abstract socket.
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
      peer.uid == geteuid())
    clients_.emplace_back(std::move(socket));
}

bool RecorderServer::ServeMessage(Client& client) {
  recorder::Header header{};
  if (!TransferAll(recv, client.socket, reinterpret_cast<char*>(&header),
                   sizeof(header)))
    return false;
  std::string bytes(header.bytes, '\0');
  if (!TransferAll(recv, client.socket, bytes.data(), bytes.size()))
    return false;
  if (!client.process) {
    client.process.emplace(importer_, logs_, header.number, values_);
    return true;
  }
  const absl::StatusOr<std::string> answer =
      client.process->Take(header, std::move(bytes));
  status_.Update(answer.status());
  return !answer.ok() ||
         TransferAll(send, client.socket, answer->data(), answer->size());
}

void RecorderServer::Finish(Client& client) {
  if (!client.process) return;
  client.process->Finish();
  for (const sys::Path& file : client.process->LogFiles())
    followed_logs_.push_back(file);
}

}  // namespace tensorsift::importer
