// The messages between the recorder, which runs inside the user's program, and
// `capture`, which listens on a Unix socket. The recorder knows nothing of
// graphs. It forwards cuDNN's own description of a call, and `capture` answers
// with the buffers to read.

#ifndef TENSORSIFT_FUZZ_RECORDER_PROTOCOL_H_
#define TENSORSIFT_FUZZ_RECORDER_PROTOCOL_H_

#include <cstdint>

#include "fuzz/recorder/scan.h"

namespace tensorsift::recorder {

// The environment variables through which `capture` instructs the recorder.
inline constexpr const char* kSocketVariable = "TENSORSIFT_RECORDER";
inline constexpr const char* kLogsVariable = "TENSORSIFT_LOGS";
// These three may be unset. The first holds the folder of the cuDNN that the
// program must load. The others are flags.
inline constexpr const char* kCudnnVariable = "TENSORSIFT_PROGRAM_CUDNN";
inline constexpr const char* kKeepsLogVariable = "TENSORSIFT_KEEPS_LOG";
inline constexpr const char* kWantsValuesVariable = "TENSORSIFT_WANTS_VALUES";

// What a message from the recorder says. The comments name the fields of Header
// that it uses, and the bytes that follow the header.
enum class Kind : uint8_t {
  kHello,      // `number` is the process's ID.
  kLibraries,  // `number` is cuDNN's version. Its loaded files, one to a line.
  kBuilt,      // `number` nanoseconds went into building `call` plans.
  kLog,  // Records of cuDNN's log, made during the stream capture `capture`.
  // The records of a legacy call, or of a plan's first execution. These two are
  // answered by a Header with the call's number, and by a list of Buffer.
  kDescribeLegacy,
  kDescribePlan,
  kExecuted,    // `call` ran on the thread `number`, or went into `capture`.
  kReplayed,    // The CUDA graph of `capture` was launched.
  kParameters,  // The bytes of each parameter of `call`.
  // The bytes of each parameter and input of `call`. If `number` is not 0, the
  // output at the index `number` - 1 is not finite, and its bytes follow.
  kTensors,
  kGotNonFinite,  // Both an input and an output of `call` were not finite.
  kLeftOut,       // Why one call could not be recorded.
  kAssumed,       // What had to be assumed of a call.
};

struct Header {
  Kind kind;
  uint64_t call = 0;
  uint64_t capture = 0;  // CUDA's ID of a stream capture, or 0.
  uint64_t number = 0;
  uint64_t bytes = 0;  // How many bytes follow.
};

// One buffer of a call that the recorder is to read.
struct Buffer {
  // The first three are the call's parameters. The order is that of the list.
  enum class Role : uint8_t {
    kHostParameter,  // A scalar that is passed by value.
    kParameter,      // A scalar, offsets or a table on the GPU.
    kLengths,        // A parameter that is read anew in every execution.
    // The labels of a CTC loss: as many i32 as the buffer before them adds up
    // to.
    kLabels,
    kInputToKeep,  // An input that is sent at once.
    kInput,        // An input that is sent if it leads to NaN or infinity.
    kOutput,       // An output that is scanned for NaN and infinity.
  };

  Role role;
  // Whether the call overwrites this input, so that it must be read before.
  bool is_overwritten = false;
  uint64_t source = 0;  // A uid in a plan, and an address in a legacy call.
  uint64_t bytes = 0;
  Walk walk;
};

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_PROTOCOL_H_
