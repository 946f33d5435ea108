// The recorder's connection to `capture`. All functions are thread-safe.

#ifndef TENSORSIFT_FUZZ_RECORDER_LINK_H_
#define TENSORSIFT_FUZZ_RECORDER_LINK_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "fuzz/recorder/protocol.h"

namespace tensorsift::recorder {

// Whether `capture` is listening. The first call in each process connects.
bool IsConnected();

// Sends a message whose bytes are the concatenation of `parts`.
void Send(Header header, const std::vector<std::string_view>& parts = {});

// What `capture` wants to know of a call.
struct Wanted {
  uint64_t call = 0;  // The number by which later messages name the call.
  std::vector<Buffer> buffers;
};

// Sends the description of a call, and waits for the answer.
Wanted Ask(Header header, std::string_view records);

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_LINK_H_
