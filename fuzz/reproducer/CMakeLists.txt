# The templates of reproducers, and the headers whose code they share with the harness.
set(root ${PROJECT_SOURCE_DIR})
tensorsift_texts(tensorsift_reproducer_texts tensorsift::reproducer
  CppProgram:program.cc.mustache CppLegacyProgram:legacy_program.cc.mustache
  CppBasics:basics.cc.mustache CppGuardedRuns:guarded_runs.cc.mustache
  CppHostChecks:host_checks.cc.mustache CppGpuChecks:gpu_checks.cc.mustache
  CppCompile:compile.cc.mustache CppContention:contention.cc.mustache
  ContentionKernelsHeader:${root}/engine/device/contention_kernels.h
  PythonProgram:program.py.mustache PythonHostChecks:host_checks.py.mustache PythonGpuChecks:gpu_checks.py.mustache
  PythonDraws:draws.py.mustache PythonPlain:plain.py.mustache TorchProgram:torch.py.mustache TorchLegacy:torch_legacy.py.mustache
  CudaKernels:kernels.cu.mustache CudaAttention:attention.cu.mustache CudaNorm:norm.cu.mustache
  CaseHeader:${root}/engine/graph/case.h DataTypeHeader:${root}/engine/graph/data_type.h
  DamageHeader:${root}/engine/cudnn/damage.h PlacementHeader:${root}/engine/device/placement.h
  SplitMixHeader:${root}/oracle/portable/split_mix.h NumberBitsHeader:${root}/oracle/portable/number_bits.h
  ElementAccessHeader:${root}/oracle/portable/element_access.h GeneratedValuesHeader:${root}/oracle/portable/generated_values.h)
tensorsift_library(tensorsift_reproducer JOINED SMALL
  DEPS tensorsift_calls tensorsift_judge tensorsift_mlir_source
  EXTERNAL tensorsift_reproducer_texts)
