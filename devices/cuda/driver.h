// The part of NVIDIA's driver API that Tercel uses. libcuda.so.1 is opened at run time.
#pragma once

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel::cuda {

// Handles are opaque, and device addresses are passed as the pointers that they are.
using CUcontext = struct OpaqueContext*;
using CUevent = struct OpaqueEvent*;
using CUfunction = struct OpaqueFunction*;
using CUmodule = struct OpaqueModule*;
using CUstream = struct OpaqueStream*;

enum class Attribute {
  clock_khz = 13,
  multiprocessors = 16,
  l2_cache_bytes = 38,
  major = 75,
  minor = 76,
  concurrent_managed_access = 89,
  host_pointers_for_registered_memory = 91,
  shared_bytes_per_block = 97,
  wide_stream_memory_operations = 122,
  host_numa_node = 134,
};

enum class FunctionAttribute { local_bytes = 3, max_dynamic_shared_bytes = 8 };
enum class JitOption { error_log = 5, error_log_bytes = 6 };
enum class Limit { stack_bytes = 0 };

inline constexpr int shut_down = 4, not_ready = 600;
inline constexpr unsigned stream_non_blocking = 1, attach_global = 1, register_portable_and_mapped = 3;
inline constexpr unsigned register_read_only = 8, wait_at_least = 0;

struct Copy2D {
  enum Memory { host = 1, unified = 4 };

  struct Side {
    size_t x = 0, y = 0;
    Memory memory;
    void *host_address, *device_address, *array = nullptr;
    size_t pitch;
  };

  Side from, to;
  size_t width, rows;
};

using PagesHandle = uint64_t;
inline constexpr unsigned descriptor_handle = 1, lazy_peer_access = 1;

struct Location {
  enum Type { device = 1, numa_node = 3 } type;
  int id;
};

struct PageProperties {
  unsigned pinned = 1, handle_types = 0;
  Location location;
  std::array<uint64_t, 2> unused{};
};

struct AccessRule {
  Location location;
  unsigned flags;
};

struct SharedHandle {
  std::array<char, 64> opaque;
};

// The error for a result other than success. A fault has the kind Errc::kernel_fault.
Failure driver_error(const char* function, int result);

template <class... Parameters>
struct DriverCall {
  DriverCall(std::pair<const char*, void*> symbol)
      : name(symbol.first), raw(reinterpret_cast<int (*)(Parameters...)>(symbol.second)) {}

  Status operator()(Parameters... arguments) const {
    if (int result = raw(arguments...)) return driver_error(name, result);
    return {};
  }

  const char* name;
  int (*raw)(Parameters...);
};

// Finds the functions of a Driver.
class DriverLibrary {
 public:
  explicit DriverLibrary(void* library) : library_(library) {}

  const char* missing = nullptr;  // the name of one that the library lacks

 protected:
  std::pair<const char*, void*> find(const char* name);

 private:
  void* library_;
};

struct Driver : DriverLibrary {
  using DriverLibrary::DriverLibrary;
  template <class... Parameters>
  using Call = const DriverCall<Parameters...>;

  Call<unsigned> initialize = find("cuInit");
  Call<int*> version = find("cuDriverGetVersion");
  Call<int, const char**> error_string = find("cuGetErrorString");

  Call<int*> device_count = find("cuDeviceGetCount");
  Call<int*, int> device = find("cuDeviceGet");
  Call<char*, int, int> device_name = find("cuDeviceGetName");
  Call<int*, Attribute, int> device_attribute = find("cuDeviceGetAttribute");
  Call<size_t*, int> device_memory = find("cuDeviceTotalMem_v2");

  Call<CUcontext*, int> retain_context = find("cuDevicePrimaryCtxRetain");
  Call<CUcontext*, unsigned, int> create_context = find("cuCtxCreate_v2");
  Call<> synchronize_context = find("cuCtxSynchronize");
  Call<CUcontext*> current_context = find("cuCtxGetCurrent");
  Call<CUcontext> set_context = find("cuCtxSetCurrent");
  Call<CUcontext> push_context = find("cuCtxPushCurrent_v2");
  Call<CUcontext*> pop_context = find("cuCtxPopCurrent_v2");
  Call<size_t*, Limit> get_limit = find("cuCtxGetLimit");
  Call<Limit, size_t> set_limit = find("cuCtxSetLimit");

  Call<std::byte**, size_t> allocate = find("cuMemAlloc_v2");
  Call<std::byte**, size_t, unsigned> allocate_managed = find("cuMemAllocManaged");
  Call<void*> free = find("cuMemFree_v2");
  Call<void*, size_t, unsigned> register_host = find("cuMemHostRegister_v2");
  Call<void*> unregister_host = find("cuMemHostUnregister");
  Call<size_t*, size_t*> memory_info = find("cuMemGetInfo_v2");

  Call<size_t*, const PageProperties*, unsigned> page_granularity = find("cuMemGetAllocationGranularity");
  Call<std::byte**, size_t, size_t, void*, uint64_t> reserve = find("cuMemAddressReserve");
  Call<void*, size_t> unreserve = find("cuMemAddressFree");
  Call<PagesHandle*, size_t, const PageProperties*, uint64_t> create_pages = find("cuMemCreate");
  Call<PagesHandle> release_pages = find("cuMemRelease");
  Call<int*, PagesHandle, unsigned, uint64_t> export_pages = find("cuMemExportToShareableHandle");
  Call<PagesHandle*, intptr_t, unsigned> import_pages = find("cuMemImportFromShareableHandle");
  Call<void*, size_t, size_t, PagesHandle, uint64_t> map = find("cuMemMap");
  Call<void*, size_t> unmap = find("cuMemUnmap");
  Call<void*, size_t, const AccessRule*, size_t> set_access = find("cuMemSetAccess");

  Call<std::byte**, size_t*, void*> address_range = find("cuMemGetAddressRange_v2");
  Call<SharedHandle*, void*> share = find("cuIpcGetMemHandle");
  Call<std::byte**, SharedHandle, unsigned> open_shared = find("cuIpcOpenMemHandle_v2");
  Call<void*> close_shared = find("cuIpcCloseMemHandle");

  Call<void*, const void*, size_t, CUstream> copy = find("cuMemcpyAsync");
  Call<const Copy2D*, CUstream> copy_2d = find("cuMemcpy2DAsync_v2");
  Call<void*, size_t, uint8_t, size_t, size_t, CUstream> fill_8 = find("cuMemsetD2D8Async");
  Call<void*, size_t, uint16_t, size_t, size_t, CUstream> fill_16 = find("cuMemsetD2D16Async");
  Call<void*, size_t, uint32_t, size_t, size_t, CUstream> fill_32 = find("cuMemsetD2D32Async");

  Call<CUstream*, unsigned> create_stream = find("cuStreamCreate");
  Call<CUstream> query_stream = find("cuStreamQuery");
  Call<CUstream> synchronize_stream = find("cuStreamSynchronize");
  Call<CUstream, void*, uint32_t, unsigned> write_32 = find("cuStreamWriteValue32_v2");
  Call<CUstream, void*, uint64_t, unsigned> write_64 = find("cuStreamWriteValue64_v2");
  Call<CUstream, void*, uint64_t, unsigned> wait_64 = find("cuStreamWaitValue64_v2");

  Call<CUevent*, unsigned> create_event = find("cuEventCreate");
  Call<CUevent, CUstream> record_event = find("cuEventRecord");
  Call<CUevent> synchronize_event = find("cuEventSynchronize");
  Call<float*, CUevent, CUevent> elapsed_ms = find("cuEventElapsedTime");

  Call<CUmodule*, const void*, unsigned, const JitOption*, void* const*> load_module =
      find("cuModuleLoadDataEx");
  Call<CUmodule> unload_module = find("cuModuleUnload");
  Call<CUfunction*, CUmodule, const char*> get_function = find("cuModuleGetFunction");
  Call<int*, FunctionAttribute, CUfunction> function_attribute = find("cuFuncGetAttribute");
  Call<CUfunction, FunctionAttribute, int> set_function_attribute = find("cuFuncSetAttribute");
  Call<int*, CUfunction, int, size_t> resident_blocks = find("cuOccupancyMaxActiveBlocksPerMultiprocessor");

  // The function, the grid, the block, the dynamic shared bytes, the stream and the parameters.
  template <class... More>
  using Launch = Call<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                      CUstream, void**, More...>;
  Launch<void**> launch = find("cuLaunchKernel");
  Launch<> launch_cooperative = find("cuLaunchCooperativeKernel");
};

// Loads and starts the driver, or says what is missing. Returns its CUDA version, as in 13000.
Result<int> open_driver();

// open_driver() must have succeeded.
const Driver& driver();

}  // namespace tercel::cuda
