// Marks the time that a thread spends in one of cuDNN's functions, and switches
// cuDNN's log on and off for it.
//
// The log is on only during the calls that need a description, because cuDNN
// takes up to a millisecond for one. If a newer cuDNN has functions that
// compute and that the recorder does not wrap, it is on between calls too, to
// see those.

#ifndef TENSORSIFT_FUZZ_RECORDER_CALL_SCOPE_H_
#define TENSORSIFT_FUZZ_RECORDER_CALL_SCOPE_H_

#include <functional>
#include <string>
#include <string_view>

namespace tensorsift::recorder {

class CallScope {
 public:
  // Takes the function that a record is about, and the record in the form that
  // it has in a log file.
  using Listener = std::function<void(std::string_view, const std::string&)>;

  // With a listener, the log is on, and the listener gets this thread's
  // records. Without one, they are not needed.
  explicit CallScope(Listener listener = nullptr);
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();

  // Whether a call that starts now is the program's own and is to be recorded.
  // cuDNN calls its own functions too.
  static bool IsRecording();
  // Whether any thread is inside cuDNN.
  static bool IsAnyOpen();

 private:
  Listener listener_;
};

// Tells `capture` which of cuDNN's files the process has loaded, if they have
// changed since the last time.
void ReportLibraries();

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_CALL_SCOPE_H_
