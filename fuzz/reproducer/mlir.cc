// Writes the reproducer of an MLIR case: its kernel, under a comment with the
// mlir-opt command that shows the failure.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "engine/graph/validator.h"
#include "engine/mlir/source.h"
#include "fuzz/reproducer/reproducer.h"

namespace tensorsift::reproducer {

absl::StatusOr<std::string> WriteMlirReproducer(const Case& test_case,
                                                bool shape_is_array) {
  const Topology topology(test_case.graph);
  const std::optional<FlawedMma> flawed = FindMmaFlaw(topology);
  if (const MaybeViolation violation = FindViolation(topology);
      violation && !flawed)
    return absl::InvalidArgumentError("MLIR cannot be shown this graph: " +
                                      violation->ToString());
  if (!CanWriteInstructions(topology))
    return absl::InvalidArgumentError("MLIR is given mma ops alone");

  const std::string& plan = test_case.run.plan;
  const std::string stage =
      IsMlirStage(plan) ? plan : (flawed ? kBinaryStage : kLlcStage);
  const mlir::KernelSource source =
      mlir::WriteKernel(topology, stage, shape_is_array);
  std::string command = "mlir-opt %s";
  if (stage != kVerifierStage)
    absl::StrAppend(&command, " --pass-pipeline='", mlir::kNvvmPipeline, "'");
  if (stage == kBinaryStage)
    absl::StrAppend(&command, " | mlir-opt --gpu-module-to-binary=format=isa");
  if (stage == kLlcStage)
    absl::StrAppend(&command,
                    " | mlir-translate --mlir-to-llvmir | llc "
                    "-mtriple=nvptx64-nvidia-cuda -mcpu=",
                    source.chip, " -mattr=", source.features);
  // The detail may hold a tensor's name, whose line breaks would end the
  // comment.
  const std::string expected =
      flawed ? "The verifier should refuse this, naming the fault: " +
                   absl::StrReplaceAll(flawed->violation.detail,
                                       {{"\n", " "}, {"\r", " "}})
             : "This is legal in the PTX ISA. It should lower without an "
               "error, to an mma of the same shape and types.";
  return absl::StrCat("// ", expected,
                      "\n// With this file's name for %s:\n// RUN: ", command,
                      "\n\n", source.text);
}

}  // namespace tensorsift::reproducer
