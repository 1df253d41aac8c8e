// One piece of a stream's or a graph's work.
#pragma once

#include <optional>

#include "api/hip/stream/marker.h"
#include "include/tercel/hip_graph.h"

namespace tercel::hip {

class Graph;
class Node;
struct MemoryUse;

// The commands say all about a kernel but this. The policy and the priority are hints.
struct KernelDetail {
  const void* function;  // a host function or a hipFunction_t
  AccessPolicyWindow access_policy{};
  int priority = 0;
  int cooperative = 0;  // as the program set it
};

// How the program described a copy. A captured one has no detail.
struct CopyDetail {
  enum class Form { general, linear, from_symbol, to_symbol };

  Form form;
  CopyKind kind;
  Blob description;  // a hipMemcpy3DParms or a HIP_MEMCPY3D, which differ in size, or empty
};

// The commands are checked and compiled when the task is made. Tasks with an event, a child graph or memory
// have none, because what they do is settled at each launch.
struct Task {
  NodeType type = NodeType::empty;
  Batch batch;
  std::variant<std::monostate, KernelDetail, CopyDetail, hipHostNodeParams, Ref<Marker>, Ref<Graph>,
               Ref<MemoryUse>>
      detail;

  // The last command, or null if that is no T.
  template <class T>
  const T* command() const {
    return batch.empty() ? nullptr : std::get_if<T>(&batch.back());
  }
};

inline Task event_task(NodeType type, Ref<Marker> marker) { return {type, {}, std::move(marker)}; }

// Makes a task that depends on its graph and on the nodes that it will follow.
using MakePlacedTask = std::function<Result<Task>(Graph&, std::span<Node* const>)>;

// Makes a kernel's commands agree with its attribute `cooperative`. A grid that has been made cooperative is
// still right without it.
Result<Task> with_residency(Task task);

// Gives a kernel's task the attributes of the one that it replaces. Other tasks pass through.
Result<Task> keeping_attributes(const Task& before, Task after);

}  // namespace tercel::hip
