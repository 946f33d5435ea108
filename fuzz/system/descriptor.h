// A file descriptor that closes itself.

#ifndef TENSORSIFT_FUZZ_SYSTEM_DESCRIPTOR_H_
#define TENSORSIFT_FUZZ_SYSTEM_DESCRIPTOR_H_

#include <unistd.h>

#include <utility>

namespace tensorsift::sys {

// Owns a file descriptor, and closes it when destroyed.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (valid()) close(fd_);
  }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_DESCRIPTOR_H_
