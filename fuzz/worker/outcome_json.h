// Converts the judge's results to and from JSON, to pass them between processes
// and to store them.

#ifndef TENSORSIFT_FUZZ_WORKER_OUTCOME_JSON_H_
#define TENSORSIFT_FUZZ_WORKER_OUTCOME_JSON_H_

#include <concepts>
#include <cstdlib>
#include <string>
#include <vector>

#include <absl/strings/str_format.h>
#include <nlohmann/json.hpp>

#include "fuzz/judge/outcome.h"
#include "fuzz/judge/plan_check.h"
#include "fuzz/worker/protocol.h"

// The JSON library looks for a type's conversions in that type's namespace.
// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
namespace tensorsift {

inline void to_json(nlohmann::json& json, const Signature& signature) {
  json = signature.text;
}
inline void from_json(const nlohmann::json& json, Signature& signature) {
  signature = Signature::Parse(json.get<std::string>());
}

}  // namespace tensorsift

namespace tensorsift::oracle {

// The numbers are written as text, because JSON has no NaN and no infinity.
inline void to_json(nlohmann::json& json, const WrongElement& wrong) {
  const auto text = [](double x) { return absl::StrFormat("%.17g", x); };
  json = {{"index", wrong.index},
          {"expected", text(wrong.expected.value)},
          {"low", text(wrong.expected.low)},
          {"high", text(wrong.expected.high)},
          {"actual", text(wrong.actual)},
          {"unwritten", wrong.unwritten}};
}
inline void from_json(const nlohmann::json& json, WrongElement& wrong) {
  const auto number = [&](const char* key) {
    return std::strtod(json.at(key).get<std::string>().c_str(), nullptr);
  };
  wrong = {json.at("index"),
           {number("expected"), number("low"), number("high")},
           number("actual"),
           json.at("unwritten")};
}

}  // namespace tensorsift::oracle

namespace tensorsift::judge {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrongMap, dim, cells, tensor, first, count)

// Visits the fields that findings and saved gates store too.
void VisitStoredFields(Diagnosis& diagnosis, auto field) {
  field("verdict", diagnosis.verdict);
  field("reason", diagnosis.reason);
  field("signature", diagnosis.signature);
  field("site", diagnosis.site);
  field("library", diagnosis.library);
  field("api", diagnosis.api);
  field("detail", diagnosis.detail);
  field("on_plain_buffers", diagnosis.on_plain_buffers);
}
void VisitFields(std::same_as<Diagnosis> auto& diagnosis, auto field) {
  VisitStoredFields(diagnosis, field);
  field("log", diagnosis.log);
  field("wrong_elements", diagnosis.wrong);
}

// Gives a failure that is stored in format 1 the keys that format 2 added.
// `plans` are its plans or its engines.
void UpgradeDiagnosis(nlohmann::json& failure,
                      const std::vector<std::string>& plans);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanCheck, diagnosis, runs, bound_used,
                                   kernels)
// A Failure's case is left out here. Callers send or store it separately.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, diagnosis, hits_default_plan,
                                   engines, numerics)

}  // namespace tensorsift::judge

// NOLINTEND(readability-identifier-naming)

#endif  // TENSORSIFT_FUZZ_WORKER_OUTCOME_JSON_H_
