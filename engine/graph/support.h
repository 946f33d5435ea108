// Decides whether NVIDIA documents a graph as supported and, if not, names the
// requirement that the graph misses and the document that states it.

#ifndef TENSORSIFT_ENGINE_GRAPH_SUPPORT_H_
#define TENSORSIFT_ENGINE_GRAPH_SUPPORT_H_

#include "engine/graph/op_spec.h"
#include "engine/graph/platform.h"
#include "engine/graph/topology.h"

namespace tensorsift {

// One of NVIDIA's documents, or a section of one.
struct Source {
  const char* title;
  const char* link;
};

inline constexpr const char* kGraphsGuide =
    "https://docs.nvidia.com/deeplearning/cudnn/frontend/latest/developer/"
    "graph-api.html";
inline constexpr const char* kFrontendRepository =
    "https://github.com/NVIDIA/cudnn-frontend";
// clang-format off
inline constexpr Source kSurface70 = {"Graphs, Support Surface 70", kGraphsGuide};
inline constexpr Source kSurface80 = {"Graphs, Support Surface 80", kGraphsGuide};
inline constexpr Source kSurface90 = {"Graphs, Support Surface 90", kGraphsGuide};
inline constexpr Source kSingleOps = {"Graphs, Pre-Compiled Single Operation Engines", kGraphsGuide};
inline constexpr Source kPrecompiledFusions = {"Graphs, Specialized Pre-Compiled Engines", kGraphsGuide};
inline constexpr Source kOpConstraints = {"Graphs, Operation Specific Constraints", kGraphsGuide};
inline constexpr Source kNormsSection = {"Graphs, Normalizations", kGraphsGuide};
inline constexpr Source kBatchNormSection = {"Graphs, Specialized Runtime Fusion Engines", kGraphsGuide};
inline constexpr Source kJitSection = {"Graphs, cuDNN JIT", kGraphsGuide};
inline constexpr Source kAttentionPage = {"Attention", "https://docs.nvidia.com/cudnn/latest/operations/Attention.md"};
inline constexpr Source kBackendReference = {"the backend's API reference", "https://docs.nvidia.com/deeplearning/cudnn/backend/latest/api/cudnn-graph-library.html"};
inline constexpr Source kLegacyReference = {"the API reference of cudnn_ops, cudnn_cnn and cudnn_adv", "https://docs.nvidia.com/deeplearning/cudnn/backend/latest/api/overview.html"};
inline constexpr Source kReleaseNotes = {"the release notes", "https://docs.nvidia.com/deeplearning/cudnn/backend/latest/release-notes.html"};
inline constexpr Source kFrontendChecks = {"the support checks of cudnn-frontend 1.35.1", kFrontendRepository};
inline constexpr Source kFrontendSamples = {"the samples of cudnn-frontend", kFrontendRepository};
inline constexpr Source kFrontendDocs = {"docs/developer and docs/utilities of cudnn-frontend", kFrontendRepository};
// clang-format on

// Accumulates the answer for one graph as its requirements are checked. Keeps
// the weakest answer so far, with the first requirement that gave it.
class Support {
 public:
  explicit Support(const Platform& platform) : platform_(platform) {}

  const Platform& platform() const { return platform_; }
  // Whether the platform's cuDNN is this version or a later one.
  bool IsAtLeast(int major, int minor, int patch = 0) const {
    return platform_.cudnn >= Version{major, minor, patch};
  }

  // Names the document that states the requirements checked after this call.
  void Cite(const Source& source) {
    cited_ = source;
    if (source_.title == nullptr) source_ = source;
  }
  // Lowers the answer to `most` if it is higher, with `requirement` as the
  // reason.
  void Limit(Documented most, const char* requirement) {
    if (most >= documented_) return;
    documented_ = most;
    requirement_ = requirement;
    source_ = cited_;
  }
  // Checks a requirement that the document states outright. If it does not
  // hold, the answer is no.
  void Require(bool holds, const char* requirement) {
    Limit(holds ? Documented::kYes : Documented::kNo, requirement);
  }
  // Checks a requirement that the document only implies, or on which two
  // documents disagree. If it does not hold, the answer is at best unknown.
  void Expect(bool holds, const char* requirement) {
    Limit(holds ? Documented::kYes : Documented::kUnknown, requirement);
  }

  Documented documented() const { return documented_; }
  // The requirement that decided the answer, and its document. For a yes, the
  // text is empty and the document is the first that was cited.
  const char* rule() const { return requirement_; }
  const Source& source() const { return source_; }

 private:
  Platform platform_;
  Source cited_{};
  Documented documented_ = Documented::kYes;
  const char* requirement_ = "";
  Source source_{};
};

// Checks a valid graph against all that NVIDIA documents for this platform.
Support SupportOf(const Topology& topology, const Platform& platform);

// Limits `support` to the best answer that any one support surface of the
// runtime fusion engines, or any precompiled pattern, gives for the whole
// graph.
void AssessFusionSupport(const Topology& topology, Support& support);

// Limits `support` to what NVIDIA's API reference lists for the legacy calls
// that compute the graph.
void AssessLegacySupport(const Topology& topology, Support& support);

// Whether the type is f32, f16 or bf16, which NVIDIA lists for nearly every op.
inline bool IsCommonFloat(DataType type) {
  return Is16BitFloat(type) || type == DataType::kF32;
}

// Whether every support surface lists this type for a graph's inputs.
inline bool IsGraphInputType(DataType type) {
  return IsCommonFloat(type) || IsFp8(type) || type == DataType::kI32 ||
         type == DataType::kI8;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_SUPPORT_H_
