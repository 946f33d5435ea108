// Parses and prints signatures.

#include "engine/rules/signature.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "engine/graph/family.h"
#include "engine/rules/known_issue.h"

namespace tensorsift {
namespace {

constexpr absl::string_view kWrongKernel = "wrong kernel";
constexpr absl::string_view kSeveralEngines = "several engines";
constexpr absl::string_view kLegacyTraitId = "legacy";

// A campaign may append the manner of a failure in brackets, to tell two bugs
// apart.
absl::string_view WithoutManner(absl::string_view text) {
  return absl::EndsWith(text, "]") && !absl::StrContains(text, "::")
             ? text.substr(0, text.rfind(" ["))
             : text;
}

}  // namespace

bool IsDistinctive(const Trait& trait) {
  if (trait.id == kLegacyTraitId) return false;
  if (trait.kind() == "rank") return trait.value() < "3";
  // An op counts only if it is pointwise or moves data. Any other op has
  // kernels of its own, which may hold many unrelated bugs.
  return trait.kind() != "op" ||
         FamilyOf(FindOpSpec(trait.value())->family).role <=
             FusionRole::kMovement;
}

std::optional<Trait> TraitOf(Pattern data) {
  const auto named = [](const char* name, Pattern pattern) {
    return Trait{name, true, absl::StrCat("data:", Name(pattern))};
  };
  switch (data) {
    case Pattern::kIntegers:
    case Pattern::kSparse:
      return std::nullopt;
    case Pattern::kSpecial:
      return named("special values", data);
    case Pattern::kLowLogits:
      return named("low scores", data);
    case Pattern::kHighLogits:
      return named("high scores", data);
    case Pattern::kMasked:
      return named("infinite bias", data);
    case Pattern::kExtremes:
      return named("extreme values", data);
    default:
      return named("fractions", Pattern::kRandom);
  }
}

Trait TraitNamed(absl::string_view name) {
  if (const Trait* trait = FindTrait(name)) return *trait;
  for (Pattern data : AllValues<Pattern>()) {
    if (const auto trait = TraitOf(data); trait && trait->name == name)
      return *trait;
  }
  return {std::string(name), true, absl::StrCat("other:", name)};
}

Signature Signature::Parse(absl::string_view text) {
  const std::pair<absl::string_view, absl::string_view> halves =
      absl::StrSplit(WithoutManner(text), absl::MaxSplits(": ", 1));
  Signature signature{.kind = FromName<Verdict>(halves.first),
                      .text = std::string(text)};
  if (signature.kind && IsWrongKernel(*signature.kind)) signature.kind.reset();
  if (halves.first == kWrongKernel) signature.kind = Verdict::kMismatch;
  for (absl::string_view part :
       absl::StrSplit(halves.second, ", ", absl::SkipEmpty())) {
    if (const auto library = FromName<Library>(part)) {
      signature.library = *library;
    } else if (signature.kind == Verdict::kCrash && signature.site.empty()) {
      // A function's name may contain commas, so it takes all of the remaining
      // text.
      const bool is_function =
          signature.library == Library::kCudnn &&
          (!absl::StartsWith(part, "lib") || absl::StrContains(part, "::"));
      signature.site = std::string(is_function ? halves.second : part);
      if (is_function) break;
    } else if (const auto family = FromName<Family>(part)) {
      signature.families.push_back(*family);
    } else if (part == kSeveralEngines) {
      signature.has_several_engines = true;
    } else if (IsEngineName(part)) {
      signature.engine = std::string(part);
    } else {
      signature.traits.push_back(TraitNamed(part));
    }
  }
  return signature;
}

Signature Signature::WithGeneratedText() const {
  std::vector<absl::string_view> parts = {
      library == Library::kCudnn ? "" : Name(library), site,
      has_several_engines ? kSeveralEngines : engine};
  std::erase(parts, "");
  for (Family family : families) parts.push_back(Name(family));
  for (const Trait& trait : traits) parts.push_back(trait.name);
  Signature printed = *this;
  if (kind)
    printed.text =
        absl::StrCat(kind == Verdict::kMismatch ? kWrongKernel : Name(*kind),
                     ": ", absl::StrJoin(parts, ", "));
  return printed;
}

size_t Signature::size() const {
  const bool has_place =
      !site.empty() || !engine.empty() || has_several_engines;
  return (has_place ? 1 : 0) + families.size() + traits.size();
}

}  // namespace tensorsift
