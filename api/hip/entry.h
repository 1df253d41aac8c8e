// The wrapper around every entry point.
#pragma once

#include "api/hip/error.h"

namespace tercel::hip {

enum class Call {
  ordinary,
  probe,       // failure is a normal answer, so it is only traced
  deviceless,  // works even if no device opens
  deviceless_probe,
};

hipError_t run_entry(const char* name, Call call, Status (*body)(void*), void* closure);

// Opens the devices, runs `body`, reports its error and records it as the thread's last.
template <class Body>
hipError_t entry(const char* name, Call call, Body body) {
  return run_entry(
      name, call, [](void* closure) -> Status { return (*static_cast<Body*>(closure))(); }, &body);
}

template <class Body>
hipError_t entry(const char* name, Body body) {
  return entry(name, Call::ordinary, body);
}

// Whether the program made the running call by its _spt name. The stubs give every function that name.
bool is_per_thread_call();

}  // namespace tercel::hip
