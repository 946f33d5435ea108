// Holds a campaign's findings and marks in memory, and groups the findings into
// causes.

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

namespace tensorsift::store {

// The value of Finding::known_as for a finding that the baseline campaign also
// has.
inline constexpr const char* kInTheBaseline = "in the baseline";

// A group of findings that come from one bug. Its pointers are valid until the
// catalog changes.
struct Cause {
  // The finding that represents the cause in reports.
  const triage::Finding* head = nullptr;
  // The cause's other findings.
  std::vector<const triage::Finding*> variants;
  // The number of failing cases over all of the cause's findings.
  int64_t count = 0;
  CauseStatus status = CauseStatus::kNew;
  // The latest mark that applies to the cause, or null.
  const Mark* mark = nullptr;

  // Returns the variants, followed by the head if there is one.
  std::vector<const triage::Finding*> Members() const;
  // Returns whether the head is accounted for: the cause has a mark, or the
  // head is among the findings that the user accepted as the first baseline, or
  // an experiment or a complete reduction has tied it to a known issue.
  bool is_head_accounted_for() const;
  // Returns how many variants only look like the cause and still wait for their
  // experiment.
  int64_t CountUntested() const;
  // Returns whether the cause makes the exit code 1.
  bool needs_attention() const {
    return !is_head_accounted_for() || CountUntested() > 0;
  }
  // Adds the symptoms of the head, and of the variants that are certainly the
  // same bug.
  void AddSymptomsTo(match::Symptoms& symptoms) const;
};

// Returns the key that all findings of one cause share. It names the violated
// constraint, the known issue, or the finding that the others are variants of.
std::string CauseKeyOf(const triage::Finding& finding);

// Adds the count, the aliases and the time of `from` to `into`, for a finding
// that is being folded into another.
void FoldCounts(const triage::Finding& from, triage::Finding& into);

// A campaign's findings and marks, indexed by signature, by cause and by
// trigger.
class Catalog {
 public:
  Catalog() = default;
  // A catalog cannot be copied, because its indices point into its findings.
  Catalog(Catalog&&) = default;
  Catalog& operator=(Catalog&&) = default;

  // Returns all findings, by signature.
  const std::map<std::string, triage::Finding>& findings() const {
    return findings_;
  }
  std::map<std::string, triage::Finding> TakeFindings() &&;
  // Returns the finding that has this signature, or has it as an alias. Returns
  // null if there is none.
  const triage::Finding* WithSignature(const std::string& signature) const;
  // Like WithSignature, but takes the signature's ID.
  const triage::Finding* WithId(const std::string& id) const;
  const triage::RootIndex& roots() const { return roots_; }

  // Adds the finding, or replaces the one with its signature.
  const triage::Finding& Put(triage::Finding finding);
  void Erase(const std::string& signature);
  // Folds the counts and aliases of `from` into the finding with this
  // signature.
  void FoldCounts(const triage::Finding& from, const std::string& signature);

  // Returns the cause with this result of CauseKeyOf. Its head is null if no
  // finding has the key.
  Cause CauseWithKey(const std::string& key) const;
  // Returns all causes, sorted by status and then with the most severe first.
  std::vector<Cause> Causes() const;

  // Returns the marks, by the ID of the marked cause.
  const std::map<std::string, Mark>& marks() const { return marks_; }
  // Keeps the mark unless its ID already has one that is at least as recent.
  // Returns whether the mark was kept.
  bool AddMark(const Mark& mark);
  // Returns the marks for a campaign that uses this one as its baseline. Each
  // is flagged as carried, and lists the symptoms that its cause had here.
  std::vector<Mark> MarksToCarry() const;

 private:
  const Mark* MarkOf(const Cause& cause) const;

  std::map<std::string, triage::Finding> findings_;
  // The signature of the finding that each alias leads to.
  std::map<std::string, std::string> aliases_;
  // The signatures of each cause's findings, by the cause's key.
  std::map<std::string, std::set<std::string>> causes_;
  triage::RootIndex roots_;
  std::map<std::string, Mark> marks_;
  // The IDs of the marks that list each signature.
  std::multimap<std::string, std::string> marked_;
};

// Returns how many of the causes have this status.
int64_t CountWith(const std::vector<Cause>& causes, CauseStatus status);

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_CATALOG_H_
