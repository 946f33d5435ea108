// Finds the op that a logged node stands for, and reads its ports and
// attributes as the op's binding spells them.

#include "fuzz/import/logged_op.h"

#include <algorithm>
#include <bit>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/type_names.h"
#include "fuzz/import/imported.h"

namespace tensorsift::importer {
namespace {

using Json = nlohmann::json;
using Kind = AttributeSpec::Kind;
// One word of a binding, "KEY" or "KEY=VALUE": a key, and the value that it
// must have, which is empty if any will do.
using Word = std::pair<std::string, std::string>;

std::vector<Word> WordsOf(absl::string_view list) {
  std::vector<Word> words;
  for (absl::string_view word : absl::StrSplit(list, ' ', absl::SkipEmpty()))
    words.push_back(absl::StrSplit(word, '='));
  return words;
}

std::string TextOf(const Json& value) {
  return value.is_string() ? std::string(absl::StripPrefix(
                                 value.get<std::string>(), "CUDNN_"))
                           : value.dump();
}

// Whether the node has the word's key, with the word's value if it names one.
bool Holds(const Json& node, const Word& word) {
  return node.contains(word.first) &&
         (word.second.empty() || TextOf(node.at(word.first)) == word.second);
}

const LogBinding& BindingOf(const OpSpec& spec, Log log) {
  return log == Log::kFrontend ? spec.binding.frontend_log
                               : spec.binding.backend_log;
}

// Returns the op with this tag whose required words the node has. If several
// match, the one with the longest requirement is the most specific, and wins.
absl::StatusOr<const OpSpec*> FindOp(Log log, const std::string& tag,
                                     const Json& node) {
  const OpSpec* best = nullptr;
  std::string detail;
  for (const OpSpec& spec : AllOpSpecs()) {
    const LogBinding& binding = BindingOf(spec, log);
    if (std::ranges::count(WordsOf(binding.tags), tag, &Word::first) == 0)
      continue;
    const std::vector<Word> required = WordsOf(binding.required);
    if (!std::ranges::all_of(
            required, [&](const Word& word) { return Holds(node, word); })) {
      detail = absl::StrCat(" with ", required[0].first, " ",
                            TextOf(node.value(required[0].first, Json())));
    } else if (best == nullptr || binding.required.size() >
                                      BindingOf(*best, log).required.size()) {
      best = &spec;
    }
  }
  if (best == nullptr)
    return CannotImport("the case format has no op ", tag, detail);
  return best;
}

// Reads one node. It removes each key and port that the binding knows, so that
// whatever is left at the end is unknown.
class OpReader {
 public:
  OpReader(Log log, const OpSpec& spec, Json node)
      : log_(log), spec_(spec), keys_(std::move(node)) {
    // The frontend logs a node's ports under "inputs" and "outputs", while the
    // backend has them among its other keys.
    for (const char* side : {"inputs", "outputs"}) {
      if (log == Log::kFrontend)
        frontend_ports_.update(Take(keys_, side).value_or(Json::object()));
    }
    for (const Json* part : {&keys_, &frontend_ports_}) {
      for (const auto& [key, value] : part->items())
        read_.logged[key] = TextOf(value);
    }
  }

  absl::StatusOr<LoggedOp> Read() && {
    const LogBinding& binding = BindingOf(spec_, log_);
    read_.op.name = spec_.name;
    TS_RETURN_IF_ERROR(ReadPorts(binding));
    for (const AttributeSpec& attribute : spec_.attributes) {
      for (const Word& word :
           WordsOf(log_ == Log::kFrontend ? attribute.binding.frontend_log
                                          : attribute.binding.backend_log))
        TS_RETURN_IF_ERROR(ReadAttribute(attribute, word));
    }
    // This order becomes the order of the case's tensors. It must stay the
    // same, because a case's file is named after the hash of its text.
    std::ranges::sort(read_.attributes, {}, [](const LoggedPort& port) {
      return std::pair(port.attribute->kind,
                       port.attribute->binding.frontend_log);
    });
    for (const std::string& key : used_) keys_.erase(key);
    for (const char* key :
         {"compute_data_type", "mathPrec", "compType", "computeType"})
      read_.compute = Take(keys_, key).value_or(read_.compute);
    for (const Word& word : WordsOf(binding.required + " " + binding.ignored)) {
      if (Holds(keys_, word)) keys_.erase(word.first);
    }
    if (!frontend_ports_.empty())
      return CannotImport("the case format has no ",
                          frontend_ports_.begin().key(), " in ", spec_.name);
    for (const auto& [key, value] : keys_.items()) {
      if (!IsUnset(value))
        return CannotImport("the case format has no ", key, " ", value.dump(),
                            " in ", spec_.name);
    }
    return std::move(read_);
  }

 private:
  static std::optional<Json> Take(Json& from, const std::string& key) {
    if (!from.contains(key)) return std::nullopt;
    Json value = std::move(from[key]);
    from.erase(key);
    return value;
  }

  // Removes and returns the first port that exists among `names`, such as
  // "A|B".
  std::optional<Json> TakePort(absl::string_view names) {
    for (absl::string_view name : absl::StrSplit(names, '|')) {
      if (auto port = Take(log_ == Log::kFrontend ? frontend_ports_ : keys_,
                           std::string(name)))
        return port;
    }
    return std::nullopt;
  }

  absl::Status ReadPorts(const LogBinding& binding) {
    const std::vector<Word> ports = WordsOf(binding.ports);
    const std::vector<Word> names = WordsOf(spec_.binding.frontend_log.ports);
    const bool takes_list = spec_.inputs == OpSpec::kOneOrMore;
    if (takes_list) {
      Json list = TakePort(ports[0].first).value_or(Json::array());
      while (const auto next = TakePort(absl::StrCat(list.size())))
        list.push_back(*next);
      for (const Json& reference : list)
        read_.in.push_back({absl::StrCat(read_.in.size()), reference});
    }
    for (size_t i = takes_list ? 1 : 0; i < ports.size(); ++i) {
      const std::optional<Json> reference = TakePort(ports[i].first);
      if (!reference)
        return CannotImport("the case format has no ", spec_.name, " without ",
                            names[i].first);
      (i + spec_.outputs < ports.size() ? read_.in : read_.out)
          .push_back(
              {names[i].first.substr(0, names[i].first.find('|')), *reference});
    }
    return absl::OkStatus();
  }

  absl::Status ReadAttribute(const AttributeSpec& attribute, const Word& word) {
    absl::string_view name = word.first;
    if (absl::ConsumePrefix(&name, "&")) {
      // The port is not removed, because another attribute reads its value.
      const Json& ports = log_ == Log::kFrontend ? frontend_ports_ : keys_;
      if (const auto port = ports.find(std::string(name)); port != ports.end())
        read_.attributes.push_back(
            {attribute.name, *port, &attribute, /*unless_by_value=*/true});
      return absl::OkStatus();
    }
    if (absl::ConsumePrefix(&name, "@") || attribute.kind == Kind::kTensor ||
        attribute.kind == Kind::kResult) {
      if (const auto reference = TakePort(name))
        read_.attributes.push_back({attribute.name, *reference, &attribute});
      return absl::OkStatus();
    }
    const std::pair<std::string, std::string> key =
        absl::StrSplit(name, absl::ByAnyChar("[]"));
    Json value = keys_.value(key.first, Json());
    if (value.empty() || (attribute.kind == Kind::kFlag &&
                          (IsUnset(value) || !Holds(keys_, word))))
      return absl::OkStatus();
    used_.push_back(key.first);
    if (!key.second.empty()) {
      for (Json& pair : value) pair = Json(pair.at(std::stoi(key.second)));
    }
    TS_ASSIGN_OR_RETURN(read_.op.attributes[attribute.name],
                        ValueOf(attribute, value, word.second));
    return absl::OkStatus();
  }

  static absl::StatusOr<Attribute> ValueOf(const AttributeSpec& attribute,
                                           const Json& value,
                                           const std::string& pattern) {
    if (attribute.kind == Kind::kFlag) return Attribute(true);
    if (attribute.kind == Kind::kInteger)
      return Attribute(value.get<int64_t>());
    if (attribute.kind == Kind::kIntegers) return Attribute(value.get<Dims>());
    if (attribute.kind == Kind::kReal) return ReadLoggedReal(value);
    for (const std::string& choice : attribute.choices) {
      if (TextOf(value) ==
          absl::StrReplaceAll(pattern.empty() ? "{}" : pattern,
                              {{"{}", absl::AsciiStrToUpper(choice)}}))
        return Attribute(choice);
    }
    return CannotImport("the case format has no ", attribute.name, " ",
                        value.dump());
  }

  Log log_;
  const OpSpec& spec_;
  Json keys_;
  Json frontend_ports_ = Json::object();
  std::vector<std::string> used_;  // The keys that attributes have read.
  LoggedOp read_;
};

}  // namespace

absl::StatusOr<LoggedOp> ReadLoggedOp(Log log, const std::string& tag,
                                      Json node) {
  TS_ASSIGN_OR_RETURN(const OpSpec* spec, FindOp(log, tag, node));
  return OpReader(log, *spec, std::move(node)).Read();
}

absl::StatusOr<double> ReadLoggedReal(const Json& value) {
  if (value.is_number()) return value.get<double>();
  uint32_t bits = 0;
  if (!absl::SimpleHexAtoi(value.get<std::string>(), &bits))
    return CannotImport(value.dump(), " is not a float's bits");
  return std::bit_cast<float>(bits);
}

absl::StatusOr<DataType> ReadLoggedType(const Json& name) {
  if (name.is_null())
    return CannotImport(
        "a type is set neither on the tensor or op nor on the graph");
  if (const std::optional<DataType> type =
          ParseDataType(name.get<std::string>()))
    return *type;
  return CannotImport("the case format has no type ", name.dump());
}

bool IsUnset(const Json& value) {
  return value.empty() || value == false || value == 0 || value == "00000000" ||
         value == "NONE";
}

}  // namespace tensorsift::importer
