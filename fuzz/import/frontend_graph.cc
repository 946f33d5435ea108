// Builds a case's graph from logged ops and tensors, and works around the
// quirks of older frontends.

#include "fuzz/import/frontend_graph.h"

#include <map>
#include <optional>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/tiles.h"
#include "fuzz/import/completion.h"
#include "fuzz/import/logged_op.h"

namespace tensorsift::importer {
namespace {

using Json = nlohmann::json;

// Returns the key in `logged_tensors_` for a node's reference to a tensor. The
// reference is a uid or, in older frontends, a name.
std::string KeyOf(const Json& reference) {
  return reference.is_string() ? reference.get<std::string>()
                               : reference.dump();
}

// Returns the uid under which the program passes a logged tensor, or nothing if
// the tensor has none yet.
std::optional<uint64_t> UidOf(const Json& tensor) {
  int64_t uid = 0;
  if (!tensor.value("uid_assigned", true) ||
      !absl::SimpleAtoi(KeyOf(tensor.value("uid", Json())), &uid))
    return std::nullopt;
  return uid;
}

// Builds one graph. A tensor is added when an op first refers to it.
class GraphReader {
 public:
  explicit GraphReader(const Json& logged)
      : logged_(logged), context_(logged.value("context", Json::object())) {
    for (const auto& [key, tensor] : logged.at("tensors").items())
      logged_tensors_[logged.at("tensors").is_array() ? KeyOf(tensor.at("uid"))
                                                      : key] = &tensor;
  }

  absl::StatusOr<Imported> Read(const std::vector<LoggedOp>& ops) && {
    for (const LoggedOp& op : ops) TS_RETURN_IF_ERROR(AddOp(op));
    for (const auto& [index, tensor] : ragged_)
      TS_RETURN_IF_ERROR(AddOffsets(index, *tensor));
    // Frontends that log their tensors as a list also log any alignment other
    // than 16. Those that log them as an object log no alignments.
    if (logged_.at("tensors").is_object())
      imported_.assumed.insert(kAssumedAlignment);
    if (context_.value("is_dynamic_shape_enabled", false))
      imported_.assumed.insert(
          "the shapes are fixed, though they were dynamic");
    if (context_.value("is_override_shape_enabled", false)) {
      imported_.assumed.insert(
          "the shapes are those that the plan was built for, though they could "
          "be overridden");
      // The program's buffers may be smaller than these shapes.
      imported_.sources.clear();
    }
    imported_.graph.usage.sm_count =
        std::max(context_.value("sm_count", int64_t{0}), int64_t{0});
    TS_RETURN_IF_ERROR(Complete(imported_));
    return std::move(imported_);
  }

 private:
  absl::StatusOr<DataType> TypeOf(const Json& own, const char* fallback) const {
    return ReadLoggedType(own.is_null() ? context_.value(fallback, Json())
                                        : own);
  }

  absl::StatusOr<const Json*> Find(const Json& reference) const {
    const auto found = logged_tensors_.find(KeyOf(reference));
    if (found == logged_tensors_.end())
      return CannotImport("the log does not describe the tensor ",
                          reference.dump());
    if (found->first.empty())
      return CannotImport(
          "tensors with neither a name nor a uid cannot be told apart");
    return found->second;
  }

  std::string NewName(const std::string& port) {
    std::string name = absl::AsciiStrToLower(port);
    const int uses = ++uses_[name];
    return uses == 1 ? name : absl::StrCat(name, ".", uses);
  }

  // Adds the tensor unless the graph already has it, and returns its name.
  // `written` says whether the port is one of the op's results.
  absl::StatusOr<std::string> AddTensor(const Json& reference,
                                        const std::string& port, bool written) {
    if (const auto known = tensor_indices_.find(KeyOf(reference));
        known != tensor_indices_.end()) {
      if (written)
        imported_.graph.tensors[known->second].output =
            !logged_tensors_.at(known->first)->value("is_virtual", false);
      return imported_.graph.tensors[known->second].name;
    }
    TS_ASSIGN_OR_RETURN(const Json* logged, Find(reference));
    if (logged->value("has_compile_time_constant", false))
      return CannotImport(
          "the case format has no constant that is compiled in");
    const Json order = logged->value("reordering_type", Json());
    if (!IsUnset(order) &&
        !absl::EndsWith(order.get<std::string>(), "F8_128x4"))
      return CannotImport("the case format has no tensor with reordering_type ",
                          order.dump());
    const bool is_virtual = logged->value("is_virtual", false);
    Tensor tensor{.name = NewName(port),
                  .dim = logged->at("dim"),
                  .stride = logged->at("stride"),
                  .output = written && !is_virtual,
                  .alignment = logged->value("alignment", kDefaultAlignment),
                  .by_value = logged->value("is_pass_by_value", false)};
    tensor.ragged_multiplier =
        logged->value("ragged_offset_multiplier", int64_t{1});
    if (!IsUnset(order)) tensor.reordering = Reordering::kTiles128x4;
    if (const auto count = logged->value("vector_count", int64_t{1});
        count != 1) {
      tensor.vector_count = count;
      tensor.vector_axis = logged->at("vector_axis");
      tensor = InElements(tensor);
    }
    TS_ASSIGN_OR_RETURN(
        tensor.type,
        TypeOf(logged->value("data_type", Json()),
               is_virtual ? "intermediate_data_type" : "io_data_type"));
    if (const Json scalar = logged->value("pass_by_value", Json());
        !scalar.is_null()) {
      TS_ASSIGN_OR_RETURN(tensor.values.emplace_back(),
                          ReadLoggedReal(scalar.at("value")));
    }
    std::vector<Tensor>& tensors = imported_.graph.tensors;
    if (logged->contains("ragged_offset_uid"))
      ragged_.emplace_back(tensors.size(), logged);
    tensor_indices_[KeyOf(reference)] = tensors.size();
    if (const std::optional<uint64_t> uid = UidOf(*logged))
      imported_.sources[tensor.name] = *uid;
    return tensors.emplace_back(std::move(tensor)).name;
  }

  // Gives the ragged tensor at `index` its tensor of offsets. Offsets that the
  // log does not describe are assumed to be i32.
  absl::Status AddOffsets(size_t index, const Json& ragged) {
    const Json& uid = ragged.at("ragged_offset_uid");
    // Older frontends log the uid 0 for every tensor that has no uid yet.
    const std::string key =
        uid == 0 && !ragged.value("ragged_offset_name", "").empty()
            ? ragged.at("ragged_offset_name").get<std::string>()
            : KeyOf(uid);
    std::vector<Tensor>& tensors = imported_.graph.tensors;
    const std::string port = tensors[index].name + "_offsets";
    if (!logged_tensors_.contains(key) && !tensor_indices_.contains(key) &&
        !tensors[index].dim.empty()) {
      tensor_indices_[key] = tensors.size();
      const Dims dim = {std::min<int64_t>(tensors[index].dim[0], INT32_MAX) + 1,
                        1, 1, 1};
      tensors.push_back({.name = NewName(port),
                         .type = DataType::kI32,
                         .dim = dim,
                         .stride = {1, 1, 1, 1}});
      imported_.assumed.insert("ragged offsets are i32");
    }
    TS_ASSIGN_OR_RETURN(std::string name, AddTensor(key, port, false));
    tensors[index].ragged_offset = std::move(name);
    return absl::OkStatus();
  }

  absl::Status AddAttribute(const LoggedPort& port, Op& op) {
    const AttributeSpec::Kind kind = port.attribute->kind;
    TS_ASSIGN_OR_RETURN(const Json* logged, Find(port.reference));
    if (port.unless_by_value && logged->value("is_pass_by_value", false))
      return absl::OkStatus();
    if (kind != AttributeSpec::Kind::kReal) {
      TS_ASSIGN_OR_RETURN(op.attributes[port.name],
                          AddTensor(port.reference, port.name,
                                    kind == AttributeSpec::Kind::kResult));
      return absl::OkStatus();
    }
    if (const Json scalar = logged->value("pass_by_value", Json());
        !scalar.is_null()) {
      TS_ASSIGN_OR_RETURN(op.attributes[port.name],
                          ReadLoggedReal(scalar.at("value")));
    } else if (const std::optional<uint64_t> uid = UidOf(*logged);
               uid && logged->value("is_pass_by_value", false)) {
      TS_ASSIGN_OR_RETURN(
          const DataType type,
          TypeOf(logged->value("data_type", Json()), "io_data_type"));
      imported_.scalar_attributes.push_back(
          {imported_.graph.ops.size(), port.name, type, *uid});
    }
    return absl::OkStatus();
  }

  absl::Status AddOp(const LoggedOp& logged) {
    Op op = logged.op;
    TS_ASSIGN_OR_RETURN(op.compute,
                        TypeOf(logged.compute, "compute_data_type"));
    for (const LoggedPort& port : logged.in) {
      TS_ASSIGN_OR_RETURN(op.in.emplace_back(),
                          AddTensor(port.reference, port.name, false));
    }
    for (const LoggedPort& port : logged.out) {
      TS_ASSIGN_OR_RETURN(op.out.emplace_back(),
                          AddTensor(port.reference, port.name, true));
    }
    for (const LoggedPort& port : logged.attributes)
      TS_RETURN_IF_ERROR(AddAttribute(port, op));
    // The shape of the first result may be logged among the node's own keys.
    const size_t first = tensor_indices_.at(KeyOf(logged.out[0].reference));
    Tensor& result = imported_.graph.tensors[first];
    if (logged.logged.contains("dim")) {
      if (result.dim.empty())
        Json::parse(logged.logged.at("dim")).get_to(result.dim);
      if (result.stride.empty() && logged.logged.contains("stride"))
        Json::parse(logged.logged.at("stride")).get_to(result.stride);
    }
    if (const auto finish = FindOpSpec(op.name)->binding.finish_import)
      finish({op, imported_.graph, logged.logged, imported_.assumed,
              imported_.assumed_values});
    imported_.graph.ops.push_back(std::move(op));
    return absl::OkStatus();
  }

  const Json& logged_;
  Json context_;
  std::map<std::string, const Json*> logged_tensors_;
  // The index in the graph of each tensor that has been added, by its logged
  // key.
  std::map<std::string, size_t> tensor_indices_;
  std::map<std::string, int> uses_;  // How many tensors each port has named.
  // The index and the JSON of each ragged tensor, for AddOffsets.
  std::vector<std::pair<size_t, const Json*>> ragged_;
  Imported imported_;
};

// Repairs a bug of older frontends, which log attention's block mask under the
// port Q. Of Q and the mask, one is then described among the tensors but never
// referred to by the node.
void RestoreBlockMask(const Json& tensors, Json& node) {
  if (node.at("tag") != "SDPA" || !tensors.is_object()) return;
  std::set<std::string> referred;
  for (const char* side : {"inputs", "outputs"}) {
    for (const Json& reference : node.at(side))
      referred.insert(KeyOf(reference));
  }
  const auto is_mask = [](const Json& tensor) {
    return tensor.value("data_type", Json()) == "UINT8";
  };
  Json& inputs = node.at("inputs");
  const bool has_mask_as_q =
      is_mask(tensors.value(KeyOf(inputs.value("Q", Json())), Json::object()));
  for (const auto& [key, tensor] : tensors.items()) {
    if (referred.contains(key) || has_mask_as_q == is_mask(tensor)) continue;
    inputs["Block_mask"] = has_mask_as_q ? inputs["Q"] : Json(key);
    if (has_mask_as_q) inputs["Q"] = key;
    return;
  }
}

}  // namespace

absl::StatusOr<Imported> ImportOps(const std::vector<LoggedOp>& ops,
                                   const Json& logged) {
  if (ops.empty()) return CannotImport("the graph has no ops");
  return GraphReader(logged).Read(ops);
}

absl::StatusOr<Imported> ImportFrontendGraph(const Json& logged) {
  try {
    std::vector<LoggedOp> ops;
    for (Json node : logged.at("nodes")) {
      if (logged.at("nodes").size() == 1)
        RestoreBlockMask(logged.at("tensors"), node);
      const std::string tag = node.at("tag");
      node.erase("tag");
      node.erase("name");
      TS_ASSIGN_OR_RETURN(ops.emplace_back(),
                          ReadLoggedOp(Log::kFrontend, tag, std::move(node)));
    }
    return ImportOps(ops, logged);
  } catch (const Json::exception& error) {
    return CannotImport("this is not a graph as the frontend writes it: ",
                        error.what());
  }
}

}  // namespace tensorsift::importer
