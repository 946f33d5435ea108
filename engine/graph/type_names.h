// The names that cuDNN, its frontend, PyTorch and NumPy use for each data type.

#ifndef TENSORSIFT_ENGINE_GRAPH_TYPE_NAMES_H_
#define TENSORSIFT_ENGINE_GRAPH_TYPE_NAMES_H_

#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/data_type.h"

namespace tensorsift {

// Returns the type's names in lower case: the case format's, the frontend's,
// and then those of PyTorch and NumPy.
std::vector<std::string> SpellingsOf(DataType type);

// Parses any name that SpellingsOf lists, ignoring case and a prefix of
// "CUDNN_DATA_" or "torch.".
std::optional<DataType> ParseDataType(absl::string_view text);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_TYPE_NAMES_H_
