// Reads the program's buffers on the CUDA stream that a call of cuDNN runs on.

#ifndef TENSORSIFT_FUZZ_RECORDER_PROGRAM_STREAM_H_
#define TENSORSIFT_FUZZ_RECORDER_PROGRAM_STREAM_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <cuda.h>

#include "fuzz/recorder/protocol.h"

namespace tensorsift::recorder {

// A buffer at the address that it has in one call.
struct PlacedBuffer {
  Buffer buffer;
  const void* address = nullptr;
};

class ProgramStream {
 public:
  explicit ProgramStream(CUstream stream);

  // Calls `add` with a stream whose work becomes part of `graph`, beside the
  // nodes that it has. Returns false if CUDA cannot do that.
  static bool AddToGraph(CUgraph graph,
                         const std::function<void(const ProgramStream&)>& add);

  // The ID of the stream capture that is recording the stream into a CUDA
  // graph, or 0. During one, nothing runs and nothing may be waited for.
  uint64_t capture() const { return capture_; }

  // Makes the CUDA graph that is being captured report each of its launches.
  void ReportReplays() const;
  // Sends the parameters of `call` when the stream reaches this point, without
  // waiting for that. In a CUDA graph, they are sent in every launch.
  void SendParametersLater(uint64_t call,
                           const std::vector<PlacedBuffer>& parameters) const;

  // The remaining functions wait for the stream. They return nothing if CUDA
  // fails.
  std::optional<std::string> Read(const PlacedBuffer& placed) const;
  // Returns the index of the first buffer of this role that is not finite, or
  // the number of buffers if all are.
  std::optional<size_t> FindNonFinite(const std::vector<PlacedBuffer>& buffers,
                                      Buffer::Role role) const;

 private:
  CUstream stream_;
  uint64_t capture_ = 0;
};

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_PROGRAM_STREAM_H_
