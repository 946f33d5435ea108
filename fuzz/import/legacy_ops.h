// Adds the tensors and ops of each kind of legacy call to a graph. The names of
// the buffers are those in the table of legacy_functions.cc.

#ifndef TENSORSIFT_FUZZ_IMPORT_LEGACY_OPS_H_
#define TENSORSIFT_FUZZ_IMPORT_LEGACY_OPS_H_

#include "fuzz/import/legacy_builder.h"

namespace tensorsift::importer {

void AddBatchNorm(LegacyBuilder& builder);
void AddBatchNormInference(LegacyBuilder& builder);
void AddBatchNormBackward(LegacyBuilder& builder);
// Whether a call of batch norm has a ReLU, and perhaps an addition.
bool FusesRelu(const LoggedCall& call);

void AddRnn(LegacyBuilder& builder);
void AddRnnBackward(LegacyBuilder& builder);
void AddRnnWeightGradients(LegacyBuilder& builder);
void AddCtcLoss(LegacyBuilder& builder);

void AddAffineGrid(LegacyBuilder& builder);
void AddAffineGridBackward(LegacyBuilder& builder);
void AddGridSample(LegacyBuilder& builder);
void AddGridSampleBackward(LegacyBuilder& builder);

void AddConvolution(LegacyBuilder& builder);
void AddPooling(LegacyBuilder& builder);
void AddActivation(LegacyBuilder& builder);
// The backward pass of pooling or of an activation.
void AddGradient(LegacyBuilder& builder);
void AddSoftmax(LegacyBuilder& builder);

void AddTransform(LegacyBuilder& builder);
void AddSum(LegacyBuilder& builder);
void AddOpTensor(LegacyBuilder& builder);
void AddReduction(LegacyBuilder& builder);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LEGACY_OPS_H_
