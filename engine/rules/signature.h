// What findings are grouped by. It holds no size, address or version, so it is
// the same on every host. That of a reduced case names a cause.

#ifndef TENSORSIFT_ENGINE_RULES_SIGNATURE_H_
#define TENSORSIFT_ENGINE_RULES_SIGNATURE_H_

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/traits.h"
#include "engine/rules/verdict.h"

namespace tensorsift {

struct Signature {
  // kMismatch stands for the three verdicts that one wrong address may give.
  std::optional<Verdict> kind;
  Target target = Target::kCudnn;
  // Of a crash: a function, which needs no more, or a library without symbols.
  std::string site;
  std::string engine;  // Empty when planning fails, or several engines do.
  bool has_several_engines = false;
  std::vector<Family> families;
  std::vector<Trait> traits;
  // "kind: part, part, ...", as it is shown and stored, and as a finding's ID
  // is made from. Empty for what is no finding.
  std::string text;

  // For stored text, which it keeps. A part that this release does not know
  // becomes a trait of that name.
  static Signature Parse(absl::string_view text);
  // With the text that its other members give.
  Signature Printed() const;

  // Whether the failure has all that this cause needs. A cause with nothing but
  // an engine and ops to go by explains only itself, or it would hide every
  // other.
  bool Explains(const Signature& failure) const;
  // How many parts it has. A cause with more is narrower.
  size_t size() const;

  bool operator==(const Signature& other) const { return text == other.text; }
};

// A trait of a graph, of data, or else one whose name is its id.
Trait TraitNamed(absl::string_view name);
// Whether the trait says more than what kind of graph it is.
bool IsTelling(const Trait& trait);
// Empty for integers, which are the plainest data.
std::optional<Trait> TraitOf(Pattern data);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_SIGNATURE_H_
