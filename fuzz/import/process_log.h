// Reads the lines that one process wrote to a log.

#ifndef TENSORSIFT_FUZZ_IMPORT_PROCESS_LOG_H_
#define TENSORSIFT_FUZZ_IMPORT_PROCESS_LOG_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <absl/functional/function_ref.h>
#include <absl/strings/string_view.h>

#include "fuzz/import/backend_trace.h"
#include "fuzz/import/frontend_trace.h"
#include "fuzz/import/legacy_trace.h"
#include "fuzz/import/log_reader.h"

namespace tensorsift::importer {

// The most bytes that the text of one graph may have.
inline constexpr size_t kLongestGraph = 16 << 20;

using GraphCallback = absl::FunctionRef<void(const LoggedGraph&)>;

// Whether the line may come from cuDNN or its frontend rather than from the
// program itself.
bool IsOfCudnn(absl::string_view line);

class ProcessLog {
 public:
  ProcessLog(Executions& executions, GraphCallback take, LogFacts& facts)
      : take_(take),
        facts_(facts),
        backend_(executions),
        frontend_(executions),
        legacy_(executions, take, facts) {}

  // Takes the line with this number. `is_cut` says that the line was too long,
  // and only its start is given.
  void TakeLine(int64_t number, absl::string_view line, bool is_cut);
  void Finish();

  // Whether all lines so far were the program's own output, and none cuDNN's.
  bool has_only_own_output() const { return has_only_own_output_; }
  BackendTrace& backend() { return backend_; }
  LegacyTrace& legacy() { return legacy_; }

 private:
  // JSON that spans several lines, while it is being collected. It may turn out
  // to be the program's own output, so a line that does not look like JSON is
  // never added to it.
  struct Indented {
    int64_t first_line = 0;
    size_t prefix_length = 0;  // Of a launcher's prefix on each line.
    std::string text = "{";
  };

  // Takes the line if it starts or continues indented JSON, and returns whether
  // it did.
  bool TakeIndented(int64_t number, absl::string_view line);
  void EndIndented();
  // Parses the text of a graph, and notes whether it names attention.
  absl::StatusOr<nlohmann::json> Parse(absl::string_view text, bool is_cut);
  void TakeBackendLine(int64_t number, absl::string_view line);
  void TakeHeldJson();
  void TakeBackendJson(int64_t number, absl::string_view text, bool is_cut);
  void TakeFrontendJson(int64_t number, absl::string_view text, bool is_cut);
  void NoteVersions(const nlohmann::json& graph);

  GraphCallback take_;
  LogFacts& facts_;
  BackendTrace backend_;
  FrontendTrace frontend_;
  LegacyTrace legacy_;
  std::optional<Indented> indented_;
  // The line's number and the text of a backend graph, until the end of its
  // record shows whether the program built it or a legacy call did.
  std::optional<std::pair<int64_t, std::string>> held_json_;
  // The number of calls of Graph::build_operation_graph that have begun and
  // have not yet logged their graph. Such calls may nest.
  int builds_begun_ = 0;
  // Whether the Graph API has logged a node since the last graph was lowered.
  bool has_built_nodes_ = false;
  // Whether the backend's current record is that of an execution.
  bool is_executing_ = false;
  bool has_only_own_output_ = true;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_PROCESS_LOG_H_
