tensorsift_texts(tensorsift_runtimes
  CppRuntime:runtime.cc.in CppListed:listed.cc.in CppLarge:large.cc.in
  PythonRuntime:runtime.py.in PythonListed:listed.py.in PythonLarge:large.py.in
  PythonDraws:draws.py.in TorchRuntime:torch.py.in
  LargeKernels:large.cu.in LargeAttention:large_attention.cu.in LargeNorm:large_norm.cu.in
  DamageSource:${PROJECT_SOURCE_DIR}/engine/cudnn/damage.h)
tensorsift_library(tensorsift_reproducer JOINED
  DEPS tensorsift_calls tensorsift_oracle tensorsift_mlir_source
  EXTERNAL tensorsift_runtimes)
