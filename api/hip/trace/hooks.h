// The hooks that the program's tracer has set.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "core/base/types.h"
#include "include/tercel/hip_trace.h"

namespace tercel::hip {

// Generation 5 has a hook for each purpose. The later ones have only this.
inline std::atomic<trace::Tracer> tracer = nullptr;

struct Recorder {
  trace::RecordIdHook announce = nullptr;
  trace::RecordHook report = nullptr;
  void* user = nullptr;
  std::array<bool, 3> wants{};  // by Operation
};

template <class Hook>
using ByCall = std::map<uint32_t, std::pair<Hook, void*>>;

struct OldHooks {
  std::mutex mutex;
  ByCall<trace::CallHook> calls;
  ByCall<trace::ActivityHook> activities;
  Recorder recorder;
  std::atomic<uint64_t> last_id = 0;
};

inline OldHooks& old_hooks() { return immortal<OldHooks>(); }

}  // namespace tercel::hip
