// The GPU kernels that work on the buffers that a plan is given. They write its
// inputs and poison its outputs before a round, and check both afterwards.

#ifndef TENSORSIFT_ORACLE_DEVICE_BUFFER_KERNELS_H_
#define TENSORSIFT_ORACLE_DEVICE_BUFFER_KERNELS_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "engine/device/region.h"
#include "oracle/compare.h"
#include "oracle/device/device_array.h"
#include "oracle/device/walk.h"

namespace tensorsift::reference {

// A tensor in a plan's buffer, laid out with the case's own strides. Kernels
// number its elements (items) in the order of DenseStrides.
struct PlacedTensor {
  static constexpr int64_t kNowhere = -1;

  uint8_t* start = nullptr;
  int bits = 0;
  // Maps an item to its offset and, for a ragged tensor, to its batch and row.
  Walk<3> walk;
  // The offset at which each batch of a ragged tensor starts, and the end of
  // the last. Null if the tensor is not ragged.
  const int64_t* batch_offsets = nullptr;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;

  // Returns the item's offset from `start` in elements, or kNowhere if its row
  // lies past the end of its batch in a ragged tensor.
  int64_t Offset(int64_t item) const {
    const auto [offset, batch, row] = walk(item);
    if (batch_offsets == nullptr) return offset;
    const int64_t room = batch_offsets[batch + 1] - batch_offsets[batch];
    return (row + 1) * row_stride <= room
               ? offset - batch * batch_stride + batch_offsets[batch]
               : kNowhere;
  }
  uint64_t Read(int64_t offset) const {
    if (offset == kNowhere) return 0;
    if (bits >= 8) return LoadBits(start, bits / 8, offset);
    return start[offset * bits / 8] >> (offset * bits % 8) &
           oracle::LowBits(bits);
  }
  void Write(int64_t offset, uint64_t value) const {
    if (offset == kNowhere) return;
    if (bits >= 8) return StoreBits(start, bits / 8, offset, value);
    // An element smaller than a byte is written atomically, because other
    // threads write the other bits of the same word.
    uint8_t* byte = start + offset * bits / 8;
    const uintptr_t in_word = reinterpret_cast<uintptr_t>(byte) % 4;
    auto* word = reinterpret_cast<uint32_t*>(byte - in_word);
    const uint64_t shift = 8 * in_word + offset * bits % 8;
    __atomic_fetch_and(word, ~((oracle::LowBits(bits) & ~value) << shift),
                       __ATOMIC_RELAXED);
    __atomic_fetch_or(word, value << shift, __ATOMIC_RELAXED);
  }
};

// What a buffer holds before a round: an input's values, or an output's poison.
// `store` has the input's values or the output's bounds.
struct BufferContent {
  PlacedTensor placed;
  DeviceArray store;
  uint64_t poison = 0;
  // For an output that is computed in place, the values that it starts with.
  DeviceArray overwritten;

  // Returns the item's bits before the round. If an integer output's poison
  // would pass as correct, its top bit is flipped, so that a missing write
  // shows.
  uint64_t Initial(int64_t item) const {
    if (store.kind == DeviceArray::Kind::kValues) return store.Bits(item);
    if (overwritten) return overwritten.Bits(item);
    const uint64_t bits = poison & oracle::LowBits(placed.bits);
    if (IsFloat(store.type) ||
        !store.Get(item).Admits(oracle::Decode(bits, store.type)))
      return bits;
    return bits ^ (uint64_t{1} << (placed.bits - 1));
  }
};

// Writes each element's initial bits to the buffer.
struct PlaceKernel : BufferContent {
  void operator()(Items items) const {
    for (int64_t i : items) placed.Write(placed.Offset(i), Initial(i));
  }
};

// Counts the bytes of an input that a plan has changed, and finds the first.
struct CheckInputKernel : BufferContent {
  // Receives the result, with offsets from the tensor's start.
  device::Damage* damage;

  void operator()(Items items) const {
    uint64_t bytes = 0;
    for (int64_t i : items) {
      const int64_t offset = placed.Offset(i);
      if (offset == PlacedTensor::kNowhere) continue;
      uint64_t byte = offset * placed.bits / 8;
      for (uint64_t changed = placed.Read(offset) ^ store.Bits(i); changed != 0;
           changed >>= 8, ++byte) {
        if ((changed & 0xff) == 0) continue;
        ++bytes;
        AtomicMax(&damage->inverted_first, ~byte);
      }
    }
    AtomicAdd(&damage->bytes, bytes);
  }
};

// Overwrites every element with the red zones' poison, once the elements have
// been checked. Any byte of the buffer that then differs from that poison is a
// stray write into a gap between elements.
struct RepoisonKernel {
  PlacedTensor placed;
  uint64_t red_zone;

  void operator()(Items items) const {
    const int bytes = std::max(placed.bits / 8, 1);
    for (int64_t i : items) {
      const int64_t offset = placed.Offset(i);
      if (offset == PlacedTensor::kNowhere) continue;
      uint8_t* first = placed.start + offset * placed.bits / 8;
      StoreBits(first, bytes, 0,
                red_zone >> (reinterpret_cast<uintptr_t>(first) % 8 * 8));
    }
  }
};

// Copies the dropout mask that a plan dumped into `drawn`, as 0, 1, or -1 for
// any other value. `changes` counts the elements that differ from before.
struct AdoptMaskKernel : BufferContent {
  DeviceArray drawn;
  uint64_t* changes;

  void operator()(Items items) const {
    uint64_t changed = 0;
    for (int64_t i : items) {
      const double value = ValueOf(placed.Read(placed.Offset(i)), store.type);
      const double draw = value == 0 || value == 1 ? value : -1;
      changed += drawn.Value(i) == draw ? 0 : 1;
      drawn.SetValue(i, draw);
    }
    AtomicAdd(changes, changed);
  }
};

// The result of comparing one output after one round. The struct starts as all
// zeros, so positions are stored with their bits inverted, and an atomic
// maximum then finds the first position.
struct OutputTally {
  struct Wrong {
    oracle::Bound expected;
    double actual;
    bool unwritten;
  };

  uint64_t wrong;
  uint64_t unwritten;
  std::array<uint64_t, oracle::Comparison::kListed> inverted_first;
  std::array<Wrong, oracle::Comparison::kListed> first_wrong;
  // The bits of the double Comparison::bound_used.
  uint64_t bound_used_bits;
  // The first element that differs between two rounds, and its bits in each.
  uint64_t inverted_first_varying;
  std::array<uint64_t, 2> varying_bits;
  std::array<char, oracle::Comparison::kMarked> marks;
};

// The arguments that the two kernels which check an output share.
struct OutputCheck : BufferContent {
  // The round's part in the check for determinism: none, saving the output's
  // bits in `first_bits`, or comparing them with those saved.
  enum class Repeat : uint8_t { kNothing, kKeepBits, kCompareBits };

  Repeat repeat = Repeat::kNothing;
  DeviceArray first_bits;
  OutputTally* tally = nullptr;
};

// Compares each element of an output with its bound, and updates the tally.
struct CompareKernel : OutputCheck {
  Walk<1> position_of;

  void operator()(Items items) const {
    uint64_t wrong = 0;
    uint64_t unwritten = 0;
    double used = 0;
    for (int64_t i : items) {
      const uint64_t bits = placed.Read(placed.Offset(i));
      if (repeat == Repeat::kKeepBits) first_bits.SetBits(i, bits);
      if (repeat == Repeat::kCompareBits && first_bits.Bits(i) != bits &&
          store.Get(i).finite())
        AtomicMax(&tally->inverted_first_varying,
                  ~static_cast<uint64_t>(position_of(i)[0]));
      // An element whose bits equal both ends of its bound needs no decoding.
      if (bits == store.Bits(3 * i) && bits == store.Bits(3 * i + 1)) continue;
      const oracle::Bound bound = store.Get(i);
      const double actual = ValueOf(bits, store.type);
      if (bound.low < bound.high && std::isfinite(actual))
        used = std::max(used, std::abs(actual - bound.value) / bound.radius());
      if (bound.Admits(actual)) continue;
      ++wrong;
      unwritten += bits == Initial(i) ? 1 : 0;
      // This inserts the position into a sorted list without a lock: each slot
      // keeps the larger number, and passes the smaller one to the next slot.
      uint64_t inverted = ~static_cast<uint64_t>(position_of(i)[0]);
      for (uint64_t& slot : tally->inverted_first)
        inverted = std::min(inverted, AtomicMax(&slot, inverted));
    }
    AtomicAdd(&tally->wrong, wrong);
    AtomicAdd(&tally->unwritten, unwritten);
    AtomicMax(&tally->bound_used_bits, std::bit_cast<uint64_t>(used));
  }
};

// Runs after CompareKernel, and fills in the tally's `first_wrong`,
// `varying_bits` and `marks`. Its items are the output's first row-major
// positions.
struct ListErrorsKernel : OutputCheck {
  Walk<1> dense_of;

  OutputTally::Wrong At(int64_t position) const {
    const int64_t i = dense_of(position)[0];
    const uint64_t bits = placed.Read(placed.Offset(i));
    return {store.Get(i), ValueOf(bits, store.type), bits == Initial(i)};
  }

  void operator()(Items items) const {
    for (int64_t position : items) {
      if (position == 0 && tally->inverted_first_varying != 0) {
        const int64_t i =
            dense_of(static_cast<int64_t>(~tally->inverted_first_varying))[0];
        tally->varying_bits = {first_bits.Bits(i),
                               placed.Read(placed.Offset(i))};
      }
      if (tally->wrong == 0) return;
      if (position < std::ssize(tally->first_wrong) &&
          tally->inverted_first[position] != 0)
        tally->first_wrong[position] =
            At(static_cast<int64_t>(~tally->inverted_first[position]));
      const OutputTally::Wrong element = At(position);
      tally->marks[position] = element.expected.Admits(element.actual) ? '.'
                               : element.unwritten                     ? 'u'
                                                                       : 'x';
    }
  }
};

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_BUFFER_KERNELS_H_
