// Lists the buffers of a call that the recorder is to read, and puts the bytes
// that it sends into the call's graph.

#ifndef TENSORSIFT_FUZZ_IMPORT_CALL_BUFFERS_H_
#define TENSORSIFT_FUZZ_IMPORT_CALL_BUFFERS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "fuzz/import/imported.h"
#include "fuzz/judge/values_file.h"
#include "fuzz/recorder/protocol.h"

namespace tensorsift::importer {

// The choices of `capture --values`.
enum class Values : uint8_t { kNone, kAll, kNan };
constexpr auto EnumNames(Values /*unused*/) {
  return std::to_array<absl::string_view>({"none", "all", "nan"});
}

// The sizes in one execution's parameters by which executions are compared.
struct ParameterSummary {
  std::string scalars;  // The bytes of the floats that are passed by value.
  int64_t least_length = 0;
  int64_t total_length = 0;
};

// The contents of a message of the kind Kind::kTensors.
struct CallTensors {
  std::vector<judge::KeptTensor> inputs;
  std::optional<judge::NonFiniteElement> non_finite;
  bool has_non_finite_input = false;
};

class CallBuffers {
 public:
  CallBuffers(Imported imported, Values values);

  const Imported& imported() const { return imported_; }
  const std::string& key() const { return key_; }
  // Why `values` cannot be honoured in full for this graph, or "" if it can.
  const std::string& shortfall() const { return shortfall_; }
  std::vector<recorder::Buffer> List() const;

  // In the functions below, `bytes` is the content of a message of the kind
  // kParameters or kTensors. Bytes that it lacks read as 0.
  ParameterSummary Summarize(absl::string_view bytes) const;
  // Returns the graph with the program's parameters. If they do not make a
  // valid case, it returns the graph as logged, with a note on that.
  Imported WithParameters(absl::string_view bytes) const;
  // `output` is the index of the buffer that is not finite, if any.
  CallTensors TensorsIn(absl::string_view bytes,
                        std::optional<size_t> output) const;

 private:
  struct Entry {
    recorder::Buffer buffer;
    Tensor layout;  // Under the name of its tensor or of its attribute.
    std::optional<size_t> op;  // For an attribute, the index of its op.
  };

  void AddParameters();
  void AddCtcLists(size_t op, bool with_labels);
  void AddTensors(Values values);
  // Adds the entry, and returns false if the buffer's place is not known.
  bool Add(recorder::Buffer::Role role, const Tensor& layout,
           std::optional<size_t> op = std::nullopt);
  // Returns the bytes of each entry up to the inputs, as far as the message has
  // them, and then the rest.
  std::vector<absl::string_view> Split(absl::string_view bytes) const;

  Imported imported_;
  std::string key_ = imported_.Key();
  std::vector<Entry> entries_;
  bool has_all_parameters_ = true;
  std::string shortfall_;
};

// Gives each CTC loss of the graph labels that tell nothing of the program's.
// No label follows itself, so that they fit wherever the program's did.
void GenerateLabels(Graph& graph);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_CALL_BUFFERS_H_
