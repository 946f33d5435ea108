// Reads from one call of cuDNN what `capture` has asked for, and sends it.

#ifndef TENSORSIFT_FUZZ_RECORDER_OBSERVED_CALL_H_
#define TENSORSIFT_FUZZ_RECORDER_OBSERVED_CALL_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "fuzz/recorder/program_stream.h"

namespace tensorsift::recorder {

class ObservedCall {
 public:
  ObservedCall(const ProgramStream& stream, uint64_t call,
               std::vector<PlacedBuffer> buffers)
      : stream_(stream), call_(call), buffers_(std::move(buffers)) {}

  // Reads the buffers that will not outlast a legacy call. Call it before the
  // call's kernels are launched.
  void ReadBeforeLaunch();
  // Sends the parameters. Those on the GPU are read only for the first
  // execution, unless there are lengths among them. A CUDA graph always reads
  // them, because it must keep its nodes when it is captured again.
  void SendParameters(bool is_first);
  // Sends the tensors if they are to be kept, or if finite inputs have given an
  // output that is not finite. Call it after the kernels are launched.
  void SendTensors();

 private:
  bool Has(Buffer::Role role) const;
  // Returns the bytes of the buffer at this index, or null if CUDA fails.
  const std::string* BytesOf(size_t index);
  // Sends the buffers at these indices in one message.
  void SendBuffers(Header header, const std::vector<size_t>& indices);
  std::vector<size_t> IndicesUpTo(Buffer::Role last) const;

  const ProgramStream& stream_;
  uint64_t call_;
  std::vector<PlacedBuffer> buffers_;
  std::map<size_t, std::string> bytes_;  // Of the buffers that have been read.
};

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_OBSERVED_CALL_H_
