// The arguments of one legacy call, as the backend's log gives them.

#ifndef TENSORSIFT_FUZZ_IMPORT_LEGACY_CALL_H_
#define TENSORSIFT_FUZZ_IMPORT_LEGACY_CALL_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace tensorsift::importer {

struct CudaGraph;

// An argument that is an address.
struct LoggedBuffer {
  // The name of the last descriptor of a tensor before this argument. Every
  // legacy call takes a descriptor just before the buffers that it describes.
  std::string descriptor;
  uint64_t address = 0;
};

// One record of the log, from its heading to the line that names its thread.
class LoggedCall {
 public:
  LoggedCall(std::string function, int64_t line, CudaGraph* cuda_graph)
      : function_(std::move(function)), line_(line), cuda_graph_(cuda_graph) {}

  // Takes a line of the record, without its prefix "i! ". A line that is cut
  // short or garbled is ignored, so that its argument is missing.
  void TakeField(absl::string_view line);
  // Adds a value that the log gives in another record.
  void Add(const std::string& key, const std::string& value) {
    values_.try_emplace(key, value);
  }

  const std::string& function() const { return function_; }
  int64_t line() const { return line_; }
  // The CUDA graph that the call was captured into, or null.
  CudaGraph* cuda_graph() const { return cuda_graph_; }
  // The size of the text that was taken.
  size_t bytes() const { return bytes_; }
  // The addresses, in the order of the function's parameters.
  const std::vector<LoggedBuffer>& buffers() const { return buffers_; }

  // Returns the value of an argument, as in "alpha", or of a descriptor's
  // field, as in "xDesc.dimA". A constant is given by its name alone. Returns
  // "" if the log lacks the value.
  std::string Value(const std::string& key) const;
  // Returns the names and values of all the fields of a descriptor.
  std::map<std::string, std::string> FieldsOf(
      const std::string& descriptor) const;

 private:
  std::string function_;
  int64_t line_;
  CudaGraph* cuda_graph_;
  size_t bytes_ = 0;
  std::map<std::string, std::string> values_;
  std::vector<LoggedBuffer> buffers_;
  // The indentation of an argument. A descriptor's fields have more.
  std::optional<size_t> argument_depth_;
  std::string last_argument_;
  std::string last_descriptor_;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LEGACY_CALL_H_
