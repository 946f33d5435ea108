// Macros that return early from a function when an absl::Status is an error.

#ifndef TENSORSIFT_ENGINE_GRAPH_STATUS_MACROS_H_
#define TENSORSIFT_ENGINE_GRAPH_STATUS_MACROS_H_

#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#define TS_RETURN_IF_ERROR(expression)                          \
  do {                                                          \
    if (absl::Status ts_status = (expression); !ts_status.ok()) \
      return ts_status;                                         \
  } while (false)

// Declares or assigns `target` from an absl::StatusOr, or returns its error.
#define TS_ASSIGN_OR_RETURN(target, expression) \
  TS_ASSIGN_OR_RETURN_AS(TS_JOIN(ts_result_, __LINE__), target, expression)

#define TS_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                              \
  if (!result.ok()) return result.status();                \
  target = *std::move(result)
#define TS_JOIN(a, b) TS_JOIN_TOKENS(a, b)
#define TS_JOIN_TOKENS(a, b) a##b

#endif  // TENSORSIFT_ENGINE_GRAPH_STATUS_MACROS_H_
