// Defines Box, a rectangular part of a tensor. The oracle checks large graphs
// one box at a time.

#ifndef TENSORSIFT_ORACLE_BOX_H_
#define TENSORSIFT_ORACLE_BOX_H_

#include <cstdint>
#include <vector>

#include "engine/graph/graph.h"

namespace tensorsift::oracle {

// The elements of a tensor whose index on each axis lies in the range [first,
// first + size).
struct Box {
  Dims first;
  Dims size;

  static Box Whole(const Dims& dim) { return {Dims(dim.size()), dim}; }

  int64_t end(size_t axis) const { return first[axis] + size[axis]; }
  // Sets the range on `axis` to [begin, past).
  void Set(size_t axis, int64_t begin, int64_t past) {
    first[axis] = begin;
    size[axis] = past - begin;
  }
  // Sets the range on `axis` to the one that `from` has on `its_axis`.
  void CopyAxis(size_t axis, const Box& from, size_t its_axis) {
    Set(axis, from.first[its_axis], from.end(its_axis));
  }
  // Copies the range of `frame` on each of the first `axes` axes. An axis on
  // which this box has size 1 is taken to be broadcast, and stays as it is.
  void Follow(const Box& frame, size_t axes);

  bool Contains(const Box& other) const;
  // Grows this box to the smallest one that also contains `other`.
  void Add(const Box& other);
  // Returns the row-major position within `outer` of each element of this box.
  // `outer` must contain this box.
  std::vector<int64_t> PositionsIn(const Box& outer) const;

  bool operator==(const Box&) const = default;
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_BOX_H_
