// Describes a graph by features that are coarse enough for a generator to hit:
// its traits, and the ranges that its sizes and attributes lie in.

#ifndef TENSORSIFT_TESTS_REACH_CASE_FEATURES_H_
#define TENSORSIFT_TESTS_REACH_CASE_FEATURES_H_

#include <set>
#include <string>

#include "engine/graph/topology.h"

namespace tensorsift::reach {

struct CaseFeatures {
  // The family of the graph's main op. Features are compared within a family.
  std::string family;
  // All of the graph's traits and ranges.
  std::set<std::string> all;
  // The traits among them that a campaign counts in pairs, and a name for the
  // use of one input in several places.
  std::set<std::string> traits;
  // The ranges of the main op's sizes and attributes.
  std::set<std::string> ranges;
};

// The graph must be valid.
CaseFeatures FeaturesOf(const Topology& topology);

}  // namespace tensorsift::reach

#endif  // TENSORSIFT_TESTS_REACH_CASE_FEATURES_H_
