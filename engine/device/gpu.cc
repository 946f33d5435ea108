// Opens the GPU, maps memory between guard pages, and launches the harness's
// kernels, all through the CUDA driver API.

#include "engine/device/gpu.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include <absl/strings/escaping.h>

#include "engine/device/embedded.h"
#include "engine/device/placement.h"
#include "engine/graph/library_timer.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::device {
namespace {

// The unmapped range on each side of a guarded allocation. It is wide so that
// an index far out of range does not land in another buffer.
constexpr size_t kGuardBytes = size_t{1} << 30;
constexpr int64_t kThreadsPerBlock = 256;

// Returns whether only one process at a time can use the GPU. Under the
// Multi-Process Service many can even in exclusive mode, as they share a
// server.
bool AdmitsOneProcess(const Gpu& gpu) {
  // CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which CUDA has from 12.3 on.
  constexpr int kMpsEnabled = 133;
  return gpu.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) ==
             CU_COMPUTEMODE_EXCLUSIVE_PROCESS &&
         gpu.Attribute(static_cast<CUdevice_attribute>(kMpsEnabled)) != 1;
}

class GpuAllocation : public Allocation {
 public:
  GpuAllocation(CUdeviceptr start, size_t length, std::function<void()> free)
      : address_(start), bytes_(length), free_(std::move(free)) {}

  std::byte* data() const override {
    return std::bit_cast<std::byte*>(address_);
  }
  size_t size() const override { return bytes_; }

  void AddMapping(std::function<void()> unmap) {
    mappings_.emplace_back(std::move(unmap));
  }

 private:
  CUdeviceptr address_;
  size_t bytes_;
  Release free_;
  // The mappings come last, so that they are undone before `free_` runs.
  std::vector<Release> mappings_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Gpu>> Gpu::Open() {
  TS_ASSIGN_OR_RETURN(const Driver driver, LoadDriver());
  std::unique_ptr<Gpu> gpu(new Gpu(driver));
  TS_RETURN_IF_ERROR(gpu->Connect());
  TS_RETURN_IF_ERROR(gpu->LoadKernels());
  // A GPU that no longer answers must fail here, so that no case gets the
  // blame.
  TS_RETURN_IF_ERROR(gpu->Synchronize());
  return gpu;
}

absl::Status Gpu::Connect() {
  const auto check = [this](CUresult result) {
    return driver_.Check(result, "open the GPU");
  };
  std::array<char, 256> name{};
  TS_RETURN_IF_ERROR(check(driver_.cuDeviceGet(&device_, 0)));
  TS_RETURN_IF_ERROR(
      check(driver_.cuDeviceGetName(name.data(), name.size(), device_)));
  TS_RETURN_IF_ERROR(check(driver_.cuDriverGetVersion(&driver_version_)));
  name_ = name.data();
  for (const auto part : {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                          CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR}) {
    int digit = 0;
    TS_RETURN_IF_ERROR(
        check(driver_.cuDeviceGetAttribute(&digit, part, device_)));
    sm_ = 10 * sm_ + digit;
  }
  CUuuid uuid{};
  TS_RETURN_IF_ERROR(check(driver_.cuDeviceGetUuid(&uuid, device_)));
  uuid_ = absl::BytesToHexString({uuid.bytes, sizeof(uuid.bytes)});

  is_exclusive_ = AdmitsOneProcess(*this);

  // cuDNN works in the primary context.
  TS_RETURN_IF_ERROR(driver_.Check(
      driver_.cuDevicePrimaryCtxRetain(&context_, device_),
      is_exclusive_ ? "open the GPU, which is in exclusive-process mode and "
                      "may be in use by another process"
                    : "open the GPU"));
  release_context_ =
      Release([this] { driver_.cuDevicePrimaryCtxRelease(device_); });
  TS_RETURN_IF_ERROR(EnterContext());
  TS_RETURN_IF_ERROR(
      check(driver_.cuStreamCreate(&stream_, CU_STREAM_DEFAULT)));
  release_stream_ = Release([this] { driver_.cuStreamDestroy(stream_); });
  TS_RETURN_IF_ERROR(
      check(driver_.cuStreamCreate(&side_stream_, CU_STREAM_NON_BLOCKING)));
  release_side_stream_ =
      Release([this] { driver_.cuStreamDestroy(side_stream_); });
  // Waiting must not spin: the cores are needed for compiling and the oracle.
  TS_RETURN_IF_ERROR(check(driver_.cuEventCreate(
      &done_, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)));
  release_event_ = Release([this] { driver_.cuEventDestroy(done_); });
  return absl::OkStatus();
}

absl::Status Gpu::EnterContext() const {
  return driver_.Check(driver_.cuCtxSetCurrent(context_), "open the GPU");
}

int Gpu::Attribute(CUdevice_attribute name) const {
  int value = 0;
  driver_.cuDeviceGetAttribute(&value, name, device_);
  return value;
}

absl::Status Gpu::LoadKernels() {
  const auto check = [this](CUresult result) {
    return driver_.Check(result, "load the checking kernels");
  };
  CUmodule module = nullptr;
  TS_RETURN_IF_ERROR(check(driver_.cuModuleLoadData(&module, KernelsPtx())));
  release_module_ = Release([this, module] { driver_.cuModuleUnload(module); });
  for (const auto& [function, name] : {std::pair(&fill_, "FillRegions"),
                                       {&inspect_, "InspectRegions"},
                                       {&idle_, "Idle"},
                                       {&stall_stream_, "StallStream"},
                                       {&resume_stream_, "ResumeStream"},
                                       {&copy_element_, "CopyElement"}})
    TS_RETURN_IF_ERROR(
        check(driver_.cuModuleGetFunction(function, module, name)));
  return absl::OkStatus();
}

AllocationOr Gpu::AllocateGuarded(size_t bytes,
                                  const std::vector<Piece>& pieces) {
  const LibraryTimer timer;
  const auto check = [this](CUresult result) {
    return driver_.Check(result, "map GPU memory");
  };
  const CUmemLocation location{.type = CU_MEM_LOCATION_TYPE_DEVICE,
                               .id = device_};
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = location};
  const CUmemAccessDesc access{.location = location,
                               .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t page = 0;
  TS_RETURN_IF_ERROR(check(driver_.cuMemGetAllocationGranularity(
      &page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM)));
  page = std::max(page, kPageBytes);
  const size_t size = RoundUp(bytes, page);
  const size_t reserved = size + 2 * kGuardBytes;

  CUdeviceptr range = 0;
  TS_RETURN_IF_ERROR(
      check(driver_.cuMemAddressReserve(&range, reserved, page, 0, 0)));
  auto allocation = std::make_unique<GpuAllocation>(
      range + kGuardBytes, size,
      [=, this] { driver_.cuMemAddressFree(range, reserved); });
  for (const Piece& piece : pieces) {
    const size_t begin = piece.offset / page * page;
    const size_t length = RoundUp(piece.offset + piece.bytes, page) - begin;
    const CUdeviceptr address = range + kGuardBytes + begin;
    CUmemGenericAllocationHandle memory = 0;
    TS_RETURN_IF_ERROR(
        check(driver_.cuMemCreate(&memory, length, &properties, 0)));
    // The mapping keeps the memory alive after its handle is released.
    const Release handle([=, this] { driver_.cuMemRelease(memory); });
    TS_RETURN_IF_ERROR(check(driver_.cuMemMap(address, length, 0, memory, 0)));
    allocation->AddMapping([=, this] { driver_.cuMemUnmap(address, length); });
    TS_RETURN_IF_ERROR(
        check(driver_.cuMemSetAccess(address, length, &access, 1)));
  }
  return allocation;
}

AllocationOr Gpu::AllocatePlain(size_t bytes) {
  const LibraryTimer timer;
  CUdeviceptr address = 0;
  TS_RETURN_IF_ERROR(driver_.Check(driver_.cuMemAlloc(&address, bytes),
                                   "allocate GPU memory"));
  return std::make_unique<GpuAllocation>(
      address, bytes, [=, this] { driver_.cuMemFree(address); });
}

AllocationOr Gpu::AllocatePinned(size_t bytes) {
  const LibraryTimer timer;
  void* address = nullptr;
  TS_RETURN_IF_ERROR(driver_.Check(driver_.cuMemAllocHost(&address, bytes),
                                   "allocate pinned memory"));
  return std::make_unique<GpuAllocation>(
      std::bit_cast<CUdeviceptr>(address), bytes,
      [=, this] { driver_.cuMemFreeHost(address); });
}

absl::Status Gpu::Copy(void* to, const void* from, size_t bytes) {
  const LibraryTimer timer;
  return driver_.Check(
      driver_.cuMemcpyAsync(std::bit_cast<CUdeviceptr>(to),
                            std::bit_cast<CUdeviceptr>(from), bytes, stream_),
      "copy to or from the GPU");
}

absl::Status Gpu::Fill(const Region* regions, size_t count) {
  return Sweep(fill_, regions, count);
}

absl::Status Gpu::Inspect(const Region* regions, size_t count) {
  return Sweep(inspect_, regions, count);
}

absl::Status Gpu::Sweep(CUfunction kernel, const Region* regions,
                        size_t count) {
  const LibraryTimer timer;
  constexpr int64_t kBlocksPerRegion = 256;
  return Enqueue("launch a checking kernel", kernel, stream_,
                 {static_cast<void*>(&regions)},
                 {kThreadsPerBlock, kBlocksPerRegion, count});
}

absl::Status Gpu::Enqueue(const char* action, CUfunction kernel,
                          CUstream stream, std::vector<const void*> arguments,
                          Grid grid) {
  return driver_.Check(
      driver_.cuLaunchKernel(kernel, grid.columns, grid.rows, 1, grid.threads,
                             1, 1, 0, stream,
                             const_cast<void**>(arguments.data()), nullptr),
      action);
}

absl::Status Gpu::Compute(const KernelLibrary& library, const char* kernel,
                          int64_t blocks, const void* argument) {
  const LibraryTimer timer;
  constexpr const char* kAction = "run a reference kernel";
  if (library_ == nullptr) {
    CUresult loaded = driver_.cuModuleLoadData(&library_, library.machine_code);
    if (loaded != CUDA_SUCCESS)
      loaded = driver_.cuModuleLoadData(&library_, library.ptx);
    TS_RETURN_IF_ERROR(driver_.Check(loaded, kAction));
    release_library_ = Release([this] { driver_.cuModuleUnload(library_); });
  }
  CUfunction function = nullptr;
  TS_RETURN_IF_ERROR(driver_.Check(
      driver_.cuModuleGetFunction(&function, library_, kernel), kAction));
  return Enqueue(kAction, function, stream_, {argument},
                 {kThreadsPerBlock, blocks});
}

absl::StatusOr<DeviceMemory> Gpu::Memory() {
  DeviceMemory memory;
  TS_RETURN_IF_ERROR(
      driver_.Check(driver_.cuMemGetInfo(&memory.free, &memory.total),
                    "ask for the GPU's free memory"));
  return memory;
}

absl::Status Gpu::Join(CUstream from, CUstream to) {
  TS_RETURN_IF_ERROR(
      driver_.Check(driver_.cuEventRecord(done_, from), "order two streams"));
  return driver_.Check(driver_.cuStreamWaitEvent(to, done_, 0),
                       "order two streams");
}

absl::Status Gpu::OnSideStream(absl::FunctionRef<absl::Status()> enqueue) {
  constexpr const char* kAction = "hold back the default stream";
  ++stalls_;
  TS_RETURN_IF_ERROR(Join(stream_, side_stream_));
  // stream_ is a blocking stream, so CUDA itself orders it with the legacy one.
  TS_RETURN_IF_ERROR(
      Enqueue(kAction, stall_stream_, CU_STREAM_LEGACY, {&stalls_}, {}));
  std::swap(stream_, side_stream_);
  absl::Status status = enqueue();
  std::swap(stream_, side_stream_);
  status.Update(Enqueue(kAction, resume_stream_, side_stream_, {&stalls_}, {}));
  status.Update(Join(side_stream_, stream_));
  return status;
}

absl::Status Gpu::Synchronize() {
  const LibraryTimer timer;
  TS_RETURN_IF_ERROR(
      driver_.Check(driver_.cuEventRecord(done_, stream_), "wait for the GPU"));
  return driver_.Check(driver_.cuEventSynchronize(done_), "wait for the GPU");
}

absl::StatusOr<absl::Duration> Gpu::Time(
    absl::Duration head_start, absl::FunctionRef<absl::Status()> enqueue) {
  const auto check = [this](CUresult result) {
    return driver_.Check(result, "time a plan");
  };
  std::array<CUevent, 2> events{};
  std::vector<Release> releases;
  for (CUevent& event : events) {
    TS_RETURN_IF_ERROR(check(driver_.cuEventCreate(&event, CU_EVENT_DEFAULT)));
    releases.emplace_back([this, event] { driver_.cuEventDestroy(event); });
  }
  const int64_t nanoseconds = absl::ToInt64Nanoseconds(head_start);
  TS_RETURN_IF_ERROR(
      Enqueue("time a plan", idle_, stream_, {&nanoseconds}, {}));
  TS_RETURN_IF_ERROR(check(driver_.cuEventRecord(events[0], stream_)));
  TS_RETURN_IF_ERROR(enqueue());
  TS_RETURN_IF_ERROR(check(driver_.cuEventRecord(events[1], stream_)));
  TS_RETURN_IF_ERROR(check(driver_.cuEventSynchronize(events[1])));
  float milliseconds = 0;
  TS_RETURN_IF_ERROR(
      check(driver_.cuEventElapsedTime(&milliseconds, events[0], events[1])));
  return absl::Milliseconds(milliseconds);
}

absl::StatusOr<Gpu::Kernel> Gpu::LoadKernel(const std::string& ptx,
                                            const char* name) {
  const LibraryTimer timer;
  CUmodule module = nullptr;
  TS_RETURN_IF_ERROR(
      driver_.Check(driver_.cuModuleLoadData(&module, ptx.c_str()),
                    "load a kernel on this GPU"));
  Kernel kernel{.release_module = Release(
                    [this, module] { driver_.cuModuleUnload(module); })};
  TS_RETURN_IF_ERROR(
      driver_.Check(driver_.cuModuleGetFunction(&kernel.function, module, name),
                    "find a kernel"));
  return kernel;
}

absl::Status Gpu::Launch(const Kernel& kernel, int threads,
                         std::vector<void*> pointers) {
  const LibraryTimer timer;
  std::vector<const void*> arguments;
  arguments.reserve(pointers.size());
  for (void*& pointer : pointers)
    arguments.push_back(static_cast<void*>(&pointer));
  return Enqueue("launch a kernel", kernel.function, stream_,
                 std::move(arguments), {threads});
}

absl::Status Gpu::CopyElement(const void* from, void* to,
                              bool on_legacy_stream) {
  return Enqueue("launch the self-test's kernel", copy_element_,
                 on_legacy_stream ? CU_STREAM_LEGACY : stream_,
                 {static_cast<void*>(&from), static_cast<void*>(&to)}, {});
}

}  // namespace tensorsift::device
