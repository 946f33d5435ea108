// A campaign's findings in memory, and the causes that they add up to.

#ifndef TENSORSIFT_FUZZ_STORE_CATALOG_H_
#define TENSORSIFT_FUZZ_STORE_CATALOG_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "fuzz/store/mark.h"
#include "fuzz/triage/finding.h"
#include "fuzz/triage/root.h"

namespace tensorsift {

inline constexpr const char* kInTheBaseline = "in the baseline";

// The findings with one root. It lasts until its catalog changes.
struct Cause {
  const Finding* head = nullptr;  // The one that speaks for it.
  std::vector<const Finding*> variants;
  int64_t count = 0;  // Of failing cases, over all of them.
  Standing status = Standing::kNew;
  const Mark* mark = nullptr;

  // Whether the head has a mark, is among the findings that the first baseline
  // brought, or has a known issue that an experiment or a whole reduction has
  // tied to it.

  bool is_head_cleared() const;
  // How many variants only look like the cause, and still wait for their
  // experiment.
  int64_t CountUntested() const;
  // Whether the cause makes the exit code 1.
  bool needs_attention() const {
    return !is_head_cleared() || CountUntested() > 0;
  }
  // Adds those of the head, and of the variants that surely have its root.
  void AddSymptomsTo(Symptoms& symptoms) const;
};

// What the findings of one cause have in common.
std::string CauseKeyOf(const Finding& finding);

// Puts one finding's failures down to another.
void CountUnder(const Finding& from, Finding& into);

class Catalog {
 public:
  Catalog() = default;
  // The indices point into the findings.
  Catalog(Catalog&&) = default;
  Catalog& operator=(Catalog&&) = default;
  ~Catalog() = default;

  // By signature.
  const std::map<std::string, Finding>& findings() const { return findings_; }
  std::map<std::string, Finding> TakeFindings() &&;
  // The one that has this signature, or was reduced from it. Null for none.
  const Finding* WithSignature(const std::string& signature) const;
  // Likewise for the ID of that signature.
  const Finding* WithId(const std::string& id) const;
  const RootIndex& roots() const { return roots_; }

  // Adds the finding, or replaces the one with its signature.
  const Finding& Put(Finding finding);
  void Erase(const std::string& signature);
  void CountUnder(const Finding& from, const std::string& signature);

  // Its head is null if no finding has the key.
  Cause CauseWithKey(const std::string& key) const;
  // By status, and then the worst first.
  std::vector<Cause> Causes() const;

  // By ID.
  const std::map<std::string, Mark>& marks() const { return marks_; }
  // Says whether it is later than the one that the ID had.
  bool AddMark(const Mark& mark);
  // The marks as a later campaign takes them over.
  std::vector<Mark> MarksToCarry() const;

 private:
  const Mark* MarkOf(const Cause& cause) const;

  std::map<std::string, Finding> findings_;
  std::map<std::string, std::string> aliases_;
  std::map<std::string, std::set<std::string>> causes_;  // Signatures, by key.
  RootIndex roots_;
  std::map<std::string, Mark> marks_;
  std::multimap<std::string, std::string> marked_;  // IDs, by signature.
};

int64_t CountWith(const std::vector<Cause>& causes, Standing status);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_CATALOG_H_
