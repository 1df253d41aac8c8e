#include "devices/cuda/driver.h"

#include <dlfcn.h>

#include <optional>
#include "core/base/fork.h"

namespace tercel::cuda {
namespace {

// The first whose kernels may have more than 4 KiB of parameters.
constexpr int oldest_version = 12010;

Errc kind_of(int result) {
  switch (result) {
  case 1: return Errc::invalid_argument;
  case 2: return Errc::out_of_memory;
  case 100: return Errc::no_device;
  case 218: return Errc::compile_failed;
  case 701:  // too many registers or too much shared memory
  case 720: return Errc::out_of_resources;
  case 712: return Errc::invalid_pointer;  // already registered
  case 801: return Errc::not_supported;
  case 214:  // an uncorrectable error in memory
  case 220:  // the same on NVLink
  case 226:  // an exception that the GPU has contained
  case 702:  // a kernel ran past the watchdog's limit
  case 700: return Errc::kernel_fault;
  // A stack overflow, a bad instruction, alignment, address space or jump, and any other exception.
  default: return result >= 714 && result <= 719 ? Errc::kernel_fault : Errc::system;
  }
}

struct Loaded {
  Loaded() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library)
      driver.emplace(library);
    else
      problem = dlerror();
  }

  std::optional<Driver> driver;
  std::string problem;
};

}  // namespace

std::pair<const char*, void*> DriverLibrary::find(const char* name) {
  void* address = dlsym(library_, name);
  if (!address) missing = name;
  return {name, address};
}

Failure driver_error(const char* function, int result) {
  if (result == shut_down)
    return fail(Errc::no_device, "NVIDIA's driver has shut down, since the process is ending");
  const char* text = nullptr;
  driver().error_string.raw(result, &text);
  std::string cause = text ? text : fmt::format("error {}", result);
  // A fault is reported by whichever call comes next, which had no part in it.
  if (kind_of(result) == Errc::kernel_fault) return fail(Errc::kernel_fault, "{}", cause);
  return fail(kind_of(result), "{} failed: {}", function, cause);
}

Result<int> open_driver() {
  const auto& [loaded, problem] = immortal<Loaded>();
  if (!loaded) return fail(Errc::no_device, "NVIDIA's driver is not installed ({})", problem);
  if (loaded->missing)
    return fail(Errc::no_device, "NVIDIA's driver is too old: it lacks {}", loaded->missing);
  int version = 0;
  Status started = loaded->initialize(0);
  if (started) started = loaded->version(&version);
  if (!started) return fail(Errc::no_device, "NVIDIA's driver does not start: {}", started.error().message);
  bind_to_process();
  if (version < oldest_version)
    return fail(Errc::no_device, "NVIDIA's driver is for CUDA {}.{}, and 12.1 or later is needed",
                version / 1000, version % 1000 / 10);
  return version;
}

const Driver& driver() { return *immortal<Loaded>().driver; }  // NOLINT(bugprone-unchecked-optional-access)

}  // namespace tercel::cuda
