#include "fuzz/import/frontend_graph.h"

#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "engine/graph/case_json.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/status_macros.h"
#include "fuzz/import/completion.h"
#include "fuzz/import/frontend_ops.h"

namespace tensorsift {
namespace {

using Json = nlohmann::json;

// A node names a tensor by its uid or, in older frontends, by its name.
std::string KeyOf(const Json& reference) {
  return reference.is_string() ? reference.get<std::string>()
                               : reference.dump();
}

// A reshape may have its result's shape as attributes.
void TakeShape(const Json& node, Tensor& result) {
  if (result.dim.empty()) result.dim = node.value("dim", Dims());
  if (result.stride.empty()) result.stride = node.value("stride", Dims());
}

class Reader {
 public:
  explicit Reader(const Json& logged)
      : logged_(logged), context_(logged.value("context", Json::object())) {
    for (const auto& [key, tensor] : logged.at("tensors").items())
      logged_tensors_[logged.at("tensors").is_array() ? KeyOf(tensor.at("uid"))
                                                      : key] = &tensor;
  }

  absl::StatusOr<Imported> Read() && {
    for (const Json& node : logged_.at("nodes"))
      TS_RETURN_IF_ERROR(AddOp(node));
    for (const auto& [index, tensor] : ragged_)
      TS_RETURN_IF_ERROR(AddOffsets(index, *tensor));
    // Frontends that list their tensors log an alignment unless it is 16.
    if (logged_.at("tensors").is_object())
      imported_.assumed.insert("every tensor is aligned to 16 bytes");
    if (context_.value("is_dynamic_shape_enabled", false))
      imported_.assumed.insert(
          "the shapes are fixed, though they were dynamic");
    TS_RETURN_IF_ERROR(Complete(imported_));
    return std::move(imported_);
  }

 private:
  absl::StatusOr<DataType> TypeOf(const Json& owner, const char* key,
                                  const char* fallback) const {
    const Json own = owner.value(key, Json());
    return ReadLoggedType(own.is_null() ? context_.value(fallback, Json())
                                        : own);
  }

  absl::StatusOr<const Json*> Find(const Json& reference) const {
    const auto found = logged_tensors_.find(KeyOf(reference));
    if (found == logged_tensors_.end())
      return Unfit("the log does not describe the tensor ", reference.dump());
    if (found->first.empty())
      return Unfit(
          "tensors with neither a name nor a uid cannot be told apart");
    return found->second;
  }

  std::string NewName(const std::string& port) {
    std::string name = absl::AsciiStrToLower(port);
    const int uses = ++uses_[name];
    return uses == 1 ? name : absl::StrCat(name, ".", uses);
  }

  // Returns its name.
  absl::StatusOr<std::string> AddTensor(const Json& reference,
                                        const std::string& port, bool written) {
    if (const auto known = names_.find(KeyOf(reference));
        known != names_.end()) {
      if (written)
        imported_.graph.tensors[known->second].output =
            !logged_tensors_.at(known->first)->value("is_virtual", false);
      return imported_.graph.tensors[known->second].name;
    }
    TS_ASSIGN_OR_RETURN(const Json* logged, Find(reference));
    for (const char* key : {"reordering_type", "ragged_offset_multiplier",
                            "has_compile_time_constant"}) {
      if (const Json value = logged->value(key, Json()); !IsUnset(value))
        return Unfit("the case format has no tensor with ", key, " ",
                     value.dump());
    }
    const bool is_virtual = logged->value("is_virtual", false);
    Tensor tensor{.name = NewName(port),
                  .dim = logged->at("dim"),
                  .stride = logged->at("stride"),
                  .output = written && !is_virtual,
                  .alignment = logged->value("alignment", kDefaultAlignment),
                  .by_value = logged->value("is_pass_by_value", false)};
    TS_ASSIGN_OR_RETURN(
        tensor.type,
        TypeOf(*logged, "data_type",
               is_virtual ? "intermediate_data_type" : "io_data_type"));
    if (const Json scalar = logged->value("pass_by_value", Json());
        !scalar.is_null()) {
      TS_ASSIGN_OR_RETURN(tensor.values.emplace_back(),
                          ReadLoggedReal(scalar.at("value")));
    }
    std::vector<Tensor>& tensors = imported_.graph.tensors;
    if (logged->contains("ragged_offset_uid"))
      ragged_.emplace_back(tensors.size(), logged);
    names_[KeyOf(reference)] = tensors.size();
    return tensors.emplace_back(std::move(tensor)).name;
  }

  absl::Status AddOffsets(size_t index, const Json& ragged) {
    const Json& uid = ragged.at("ragged_offset_uid");
    // Older frontends give the uid 0 to all that have none yet.
    const std::string key =
        uid == 0 && !ragged.value("ragged_offset_name", "").empty()
            ? ragged.at("ragged_offset_name").get<std::string>()
            : KeyOf(uid);
    std::vector<Tensor>& tensors = imported_.graph.tensors;
    const std::string port = tensors[index].name + "_offsets";
    if (!logged_tensors_.contains(key) && !names_.contains(key) &&
        !tensors[index].dim.empty()) {
      names_[key] = tensors.size();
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

  // The format has attention's scale as an attribute.
  absl::Status ReadScale(const Json& reference, Op& op) {
    TS_ASSIGN_OR_RETURN(const Json* logged, Find(reference));
    if (const Json scalar = logged->value("pass_by_value", Json());
        !scalar.is_null()) {
      TS_ASSIGN_OR_RETURN(op.attributes["scale"],
                          ReadLoggedReal(scalar.at("value")));
    }
    if (op.attributes.contains("scale")) return absl::OkStatus();
    const Dims& q =
        std::ranges::find(imported_.graph.tensors, op.in[0], &Tensor::name)
            ->dim;
    const double scale =
        q.empty() ? 1 : 1 / std::sqrt(static_cast<double>(q.back()));
    op.attributes["scale"] = scale;
    imported_.assumed.insert(
        absl::StrCat("attention's scale is ", FormatValue(scale),
                     ", one over the root of the head size"));
    return absl::OkStatus();
  }

  absl::Status AddOp(const Json& node) {
    TS_ASSIGN_OR_RETURN(PortedOp ported, ReadLoggedOp(node));
    Op& op = ported.op;
    TS_ASSIGN_OR_RETURN(op.compute,
                        TypeOf(node, "compute_data_type", "compute_data_type"));
    const Json& inputs = node.at("inputs");
    const Json& outputs = node.at("outputs");
    for (const auto& [ports, references] :
         {std::pair(&op.in, &inputs), {&op.out, &outputs}}) {
      for (std::string& port : *ports) {
        if (!references->contains(port))
          return Unfit("the case format has no ", op.name, " without ", port);
        TS_ASSIGN_OR_RETURN(port, AddTensor(references->at(port), port,
                                            references == &outputs));
      }
    }
    for (const auto& [port, attribute] : ported.optional) {
      const bool written =
          FindOpSpec(op.name)->FindAttribute(attribute)->kind ==
          AttributeSpec::Kind::kResult;
      TS_ASSIGN_OR_RETURN(
          op.attributes[attribute],
          AddTensor((written ? outputs : inputs).at(port), attribute, written));
    }
    if (op.name == "reshape")
      TakeShape(node,
                imported_.graph.tensors[names_.at(KeyOf(outputs.at("Y")))]);
    if (inputs.contains("Attn_scale"))
      TS_RETURN_IF_ERROR(ReadScale(inputs.at("Attn_scale"), op));
    if (node.contains("implementation"))
      imported_.assumed.insert(
          "the frontend chooses attention's implementation for each cuDNN");
    imported_.graph.ops.push_back(std::move(op));
    return absl::OkStatus();
  }

  const Json& logged_;
  Json context_;
  std::map<std::string, const Json*> logged_tensors_;
  std::map<std::string, size_t>
      names_;  // From a logged tensor's key to its index.
  std::map<std::string, int> uses_;
  std::vector<std::pair<size_t, const Json*>> ragged_;
  Imported imported_;
};

}  // namespace

absl::StatusOr<Imported> ImportFrontendGraph(const Json& logged) {
  try {
    if (logged.at("nodes").empty()) return Unfit("the graph has no ops");
    return Reader(logged).Read();
  } catch (const Json::exception& error) {
    return Unfit("this is not a graph as the frontend writes it: ",
                 error.what());
  }
}

}  // namespace tensorsift
