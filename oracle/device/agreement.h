// Checks the GPU reference against the Eigen oracle, which is the authority.
// Each function reports a disagreement as an internal error that names the
// first element on which the two differ.

#ifndef TENSORSIFT_ORACLE_DEVICE_AGREEMENT_H_
#define TENSORSIFT_ORACLE_DEVICE_AGREEMENT_H_

#include <cstdint>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "oracle/compare.h"
#include "oracle/device/reference.h"

namespace tensorsift::reference {

// Compares the reference with Eigen on a few boxes of each output, starting
// from the inputs that the GPU holds. Returns the outputs that could not be
// checked so, because even one element is too much work for Eigen.
absl::StatusOr<std::vector<const Tensor*>> CheckBoxes(
    const DeviceReference& reference, uint64_t seed);

// Checks that Eigen also rejects an element that the reference found wrong. It
// succeeds without checking if that element is too much work for Eigen.
absl::Status ConfirmWrong(const DeviceReference& reference,
                          const Tensor& output,
                          const oracle::WrongElement& wrong);

// Computes the reference on `device`, and compares every input and every output
// with the host's. The graph must be within kOracleLimit.
absl::Status CheckWhole(device::Device& device, const Topology& topology,
                        const DataSpec& data, const Numerics& numerics,
                        int64_t slab_elements = Queue().slab_elements);

}  // namespace tensorsift::reference

#endif  // TENSORSIFT_ORACLE_DEVICE_AGREEMENT_H_
