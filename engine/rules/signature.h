// A failure's signature, by which findings are grouped. A signature holds no
// size, address or version, so it is the same on every host. The signature of a
// reduced case identifies a cause.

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
  // The failure's verdict. kMismatch stands for every verdict for which
  // IsWrongKernel holds.
  std::optional<Verdict> kind;
  Library library = Library::kCudnn;
  // Where a crash happened: a function, which identifies the crash by itself,
  // or else a shared library that has no symbols.
  std::string site;
  // The failing engine. Empty if planning failed, or if several engines did.
  std::string engine;
  bool has_several_engines = false;
  std::vector<Family> families;
  std::vector<Trait> traits;
  // The signature as "kind: part, part, ...". This text is shown, stored, and
  // hashed into a finding's ID. It is empty if the verdict shows no bug.
  std::string text;

  // Parses a stored signature, and keeps its `text` unchanged. A part that this
  // release does not know becomes a trait of that name.
  static Signature Parse(absl::string_view text);
  // Returns a copy whose `text` is generated from the other members.
  Signature WithGeneratedText() const;

  // Returns the number of parts. A cause with more parts is more specific.
  size_t size() const;

  bool operator==(const Signature& other) const { return text == other.text; }
};

// Returns the trait of a graph or of a data pattern that has this name. For an
// unknown name, makes a trait whose id is "other:NAME".
Trait TraitNamed(absl::string_view name);
// Whether the trait is specific enough to point to one bug. Ranks from 3 up are
// not, and neither are ops other than pointwise and movement ops, nor is
// being a legacy call, since they say only what kind of graph failed.
bool IsDistinctive(const Trait& trait);
// Returns the trait that describes a data pattern. The integer patterns are the
// simplest data, and have no trait.
std::optional<Trait> TraitOf(Pattern data);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_SIGNATURE_H_
