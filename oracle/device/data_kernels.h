// The reference's kernels that generate inputs, and that clear, hash, copy or
// gather the elements of a tensor.

#ifndef TENSORSIFT_ORACLE_DEVICE_DATA_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_DATA_KERNELS_H_

#include <cstdint>
#include <span>

#include "oracle/compare.h"
#include "oracle/device/device_array.h"
#include "oracle/device/walk.h"
#include "oracle/draws.h"

namespace tensorsift::reference {

struct ZeroKernel {
  uint64_t* words;

  void operator()(Items items) const {
    for (int64_t i : items) words[i] = 0;
  }
};

// Adds a hash of each word and its index to `digest`, so that two digests show
// whether any word has changed.
struct DigestKernel {
  const uint64_t* words;
  uint64_t* digest;

  void operator()(Items items) const {
    uint64_t sum = 0;
    for (int64_t i : items) sum += oracle::SplitMix(words[i]).After(i).Next();
    AtomicAdd(digest, sum);
  }
};

// Maps each element of an input to the first row-major position that has the
// same address.
struct FirstPositions {
  Walk<2> walk;  // Gives an item's row-major position and its address.
  // The first position at each address, or null if no elements need it. The
  // position is stored with its bits inverted, so that AtomicMax on zeroed
  // memory finds the smallest.
  uint64_t* inverted_first = nullptr;

  int64_t Of(int64_t item) const {
    const auto [position, address] = walk(item);
    if (inverted_first == nullptr) return position;
    return static_cast<int64_t>(~inverted_first[address]);
  }
};

// Fills in `inverted_first` for a tensor that overlaps itself.
struct FirstAtAddressKernel : FirstPositions {
  void operator()(Items items) const {
    for (int64_t i : items) {
      const auto [position, address] = walk(i);
      AtomicMax(&inverted_first[address], ~static_cast<uint64_t>(position));
    }
  }
};

// Fills an input with listed or generated values. Elements that share an
// address get the value of the first of them.
struct GenerateKernel {
  DeviceArray input;
  FirstPositions firsts;
  const double* values;  // Null if `draws` and `edits` make the values.
  oracle::Draws draws{};
  std::span<const oracle::InputEdit> edits;
  const uint64_t* table;

  void operator()(Items items) const {
    for (int64_t i : items) {
      const int64_t position = firsts.Of(i);
      input.SetValue(i, values != nullptr
                            ? values[position]
                            : ValueAt(draws, edits, table, position));
    }
  }
};

// Gives the elements that share an address the value of the first of them, in
// an input that was computed from other inputs.
struct ShareAddressesKernel {
  DeviceArray input;
  FirstPositions firsts;
  Walk<1> dense_of_position;

  void operator()(Items items) const {
    for (int64_t i : items) {
      if (const int64_t first = dense_of_position(firsts.Of(i))[0]; first != i)
        input.SetBits(i, input.Bits(first));
    }
  }
};

// Copies elements, each from and to the index that a walk gives for it.
struct CopyKernel {
  DeviceArray from;  // If null, every element becomes Bound::Absent().
  Walk<1> from_walk;
  int64_t from_first = 0;
  ResultWriter to;
  Walk<1> to_walk;
  int64_t to_first = 0;

  void operator()(Items items) const {
    for (int64_t i : items)
      to.Put(to_first + to_walk(i)[0],
             from ? from.Get(from_first + from_walk(i)[0])
                  : oracle::Bound::Absent());
  }
};

// Collects elements for the host to read: either a box of the tensor, or a
// random sample of the whole tensor.
struct GatherKernel {
  DeviceArray from;
  Walk<1> walk;
  int64_t first = 0;
  int64_t first_item = 0;
  // For a random sample, the tensor's number of elements. 0 for a box.
  int64_t scatter_over = 0;
  oracle::Bound* to = nullptr;

  void operator()(Items items) const {
    for (int64_t i : items)
      to[i] =
          from.Get(scatter_over > 0 ? oracle::SplitMix(i).Below(scatter_over)
                                    : first + walk(first_item + i)[0]);
  }
};

// Counts the elements that are part of the result, and those whose bounds are
// tight. IsConclusive decides from these counts whether a check means anything.
struct TightnessKernel {
  struct Counts {
    uint64_t tight;
    uint64_t present;
  };

  DeviceArray expected;
  double typical_size;
  Counts* counts;

  void operator()(Items items) const {
    Counts own{};
    for (int64_t i : items) {
      const oracle::Bound bound = expected.Get(i);
      own.tight += oracle::IsTight(bound, typical_size) ? 1 : 0;
      own.present += bound.absent() ? 0 : 1;
    }
    AtomicAdd(&counts->tight, own.tight);
    AtomicAdd(&counts->present, own.present);
  }
};

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_DATA_KERNELS_H_
