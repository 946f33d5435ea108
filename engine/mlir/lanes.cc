// Implements the PTX ISA's layouts of mma fragments, including the compression
// of a sparse A.

#include "engine/mlir/lanes.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

namespace tensorsift::mlir {
namespace {

// A group of four lanes holds one of every eight rows of A, C and D, or one
// column of B.
constexpr int kGroupLanes = 4;
constexpr int kGroups = kWarpLanes / kGroupLanes;

uint64_t Get(const std::string& image, int64_t index, int bits) {
  uint64_t value = 0;
  for (int64_t bit = 0, at = index * bits; bit < bits; ++bit, ++at)
    value |= ((uint64_t{static_cast<uint8_t>(image[at / 8])} >> (at % 8)) & 1)
             << bit;
  return value;
}

void Put(std::string& image, int64_t index, int bits, uint64_t value) {
  for (int64_t bit = 0, at = index * bits; bit < bits; ++bit, ++at) {
    const uint64_t others =
        static_cast<uint8_t>(image[at / 8]) & ~(uint64_t{1} << (at % 8));
    image[at / 8] =
        static_cast<char>(others | (((value >> bit) & 1) << (at % 8)));
  }
}

struct Compressed {
  std::string kept;
  // For each chunk, the positions of its two kept elements, in two bits each.
  std::vector<uint64_t> indices;
};

Compressed Compress(const Node& node, const std::string& image) {
  const DataType type = node.in[0]->type;
  const int bits = FormatOf(type).storage_bits * SparseUnit(type);
  const int units = SparseChunk(type) / SparseUnit(type);
  const uint64_t sign = IsFloat(type) ? uint64_t{1} << (bits - 1) : 0;
  Compressed compressed{std::string(image.size() / 2, '\0')};
  for (int64_t first = 0; first * bits < std::ssize(image) * 8;
       first += units) {
    std::vector<int> kept(units);
    std::iota(kept.begin(), kept.end(), 0);
    // The nonzero elements are sorted first, so that the dropped ones are
    // zeros.
    std::ranges::sort(kept, {}, [&](int unit) {
      return std::pair((Get(image, first + unit, bits) & ~sign) == 0, unit);
    });
    kept.resize(units / 2);
    std::ranges::sort(kept);
    if (node.op->Get("descending", false)) std::ranges::reverse(kept);
    for (int i = 0; i < units / 2; ++i)
      Put(compressed.kept, first / 2 + i, bits,
          Get(image, first + kept[i], bits));
    // The metadata indexes a tf32 element as its two 16-bit halves.
    if (units == 2) kept = {2 * kept[0], 2 * kept[0] + 1};
    compressed.indices.push_back(kept[0] + 4 * kept[1]);
  }
  return compressed;
}

std::string SpreadMetadata(const Node& node,
                           const std::vector<uint64_t>& indices) {
  constexpr int kChunksInLane = 8;
  const Tensor& a = *node.in[0];
  const int64_t chunks = std::ssize(indices) / a.dim[0];
  const int selectors = SelectorCount(a.type, a.dim[1]);
  std::string metadata(kWarpLanes * sizeof(uint32_t), '\0');
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    const int64_t row = i / chunks;
    const int64_t chunk = i % chunks;
    const int64_t half = row / kGroups;
    // With types of over 8 bits, each lane holds the metadata of both of its
    // group's rows. With narrower types, each row has lanes of its own.
    const bool wide = FormatOf(a.type).storage_bits > 8;
    const int64_t lane = wide ? chunk / 4 : half + 2 * (chunk / kChunksInLane);
    const int64_t slot = wide ? 4 * half + chunk % 4 : chunk % kChunksInLane;
    for (int selector = 0; selector < selectors; ++selector) {
      const int64_t first_lane =
          row % kGroups * kGroupLanes + selector * kGroupLanes / selectors;
      const uint64_t decoy = indices[i] == 0b0100 ? 0b1110 : 0b0100;
      Put(metadata, (first_lane + lane) * kChunksInLane + slot, 4,
          selector == node.op->Get<int64_t>("selector", 0) ? indices[i]
                                                           : decoy);
    }
  }
  return metadata;
}

}  // namespace

std::vector<int> LaneOrder(const Node& node, MmaPart part) {
  const Dims fragment = FragmentOf(node, part);
  const Dims& dim = MatrixOf(node, part).dim;
  const int64_t columns = part == MmaPart::kA && node.op->Get("sparse", false)
                              ? dim[1] / 2
                              : dim[1];
  // B is spread as its transpose would be.
  const int64_t tiles = part == MmaPart::kB ? 1 : dim[0] / kGroups;
  std::vector<int> order;
  for (int64_t lane = 0; lane < kWarpLanes; ++lane) {
    for (int64_t reg = 0; reg < fragment[0]; ++reg) {
      const int64_t across = lane / kGroupLanes + kGroups * (reg % tiles);
      const int64_t first =
          (reg / tiles * kGroupLanes + lane % kGroupLanes) * fragment[1];
      for (int64_t along = first; along < first + fragment[1]; ++along)
        order.push_back(static_cast<int>(part == MmaPart::kB
                                             ? along * columns + across
                                             : across * columns + along));
    }
  }
  return order;
}

std::string Spread(const Node& node, MmaPart part, const std::string& image) {
  if (part == MmaPart::kMetadata)
    return SpreadMetadata(node, Compress(node, image).indices);
  const std::string held = part == MmaPart::kA && node.op->Get("sparse", false)
                               ? Compress(node, image).kept
                               : image;
  const int bits = FormatOf(MatrixOf(node, part).type).storage_bits;
  std::string fragments(held.size(), '\0');
  int64_t next = 0;
  for (int place : LaneOrder(node, part))
    Put(fragments, next++, bits, Get(held, place, bits));
  return fragments;
}

std::string Gather(const Node& node, const std::string& fragments) {
  const int bits = FormatOf(node.out[0]->type).storage_bits;
  std::string image(fragments.size(), '\0');
  int64_t next = 0;
  for (int place : LaneOrder(node, MmaPart::kD))
    Put(image, place, bits, Get(fragments, next++, bits));
  return image;
}

}  // namespace tensorsift::mlir
