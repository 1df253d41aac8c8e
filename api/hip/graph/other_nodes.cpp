// The calls for nodes of any type, and the types that have no file of their own.
#include "api/hip/entry.h"
#include "api/hip/generation.h"
#include "api/hip/graph/kernel_node.h"
#include "api/hip/graph/memory.h"
#include "api/hip/graph/node.h"
#include "api/hip/graph/transfer_node.h"
#include "api/hip/stream/callback.h"

namespace tercel::hip {
namespace {

Status add_allocation(const Place& place, hipMemAllocNodeParams* parameters) {
  TRY(require(parameters, "the parameters"));
  return add_at(place, [&](Graph& graph, auto after) { return allocation_task(graph, after, *parameters); });
}

Result<Task> host_node_task(const hipHostNodeParams* parameters) {
  TRY(require(parameters, "the parameters"));
  return host_task(*parameters, current_context());
}

Result<Task> event_node_task(NodeType type, hipEvent_t event) {
  return event_task(type, TRY(failing_as(hipErrorInvalidValue, lookup(event))));
}

Result<Task> child_node_task(hipGraph_t graph) { return child_task(*TRY(lookup(graph))); }

// Memory nodes are not among these, since they cannot be set.
Result<Task> task_of(const hipGraphNodeParams* parameters) {
  TRY(require(parameters, "the parameters"));
  switch (parameters->type) {
  case NodeType::kernel: return kernel_task(&parameters->kernel);
  case NodeType::copy: return copy_task(&parameters->memcpy.copyParams);
  case NodeType::fill: return fill_task(&parameters->memset);
  case NodeType::host: return host_node_task(&parameters->host);
  case NodeType::graph: return child_node_task(parameters->graph);
  case NodeType::empty: return Task();
  case NodeType::wait_event:
  case NodeType::record_event: return event_node_task(parameters->type, parameters->event);
  default:
    return fail(hipErrorInvalidValue, "this call takes no node of type {}",
                std::to_underlying(parameters->type));
  }
}

int number_of_type(const Task& task) {
  int number = std::to_underlying(task.type);
  if (!generation.is_before_5_7) return number;
  const auto* detail = std::get_if<CopyDetail>(&task.detail);
  const auto* copy = task.command<Copy>();
  int form = detail ? std::to_underlying(detail->form) : copy && copy->extent.rows * copy->extent.slices == 1;
  return form ? 8 + form : number + 1;
}

template <class Detail>
Result<Detail> detail_of(hipGraphNode_t node, NodeType type) {
  return std::get<Detail>(TRY(lookup(node, type))->task().detail);
}

Status get_event(hipGraphNode_t node, NodeType type, hipEvent_t* out) {
  return put(out, reinterpret_cast<hipEvent_t>(TRY(detail_of<Ref<Marker>>(node, type)).get()));
}

}  // namespace

extern "C" {

hipError_t hipGraphNodeGetType(hipGraphNode_t node, int* type) {
  return entry(__func__, [&]() -> Status { return put(type, number_of_type(TRY(lookup(node))->task())); });
}

hipError_t hipGraphAddNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                           hipGraphNodeParams* parameters) {
  Place place{out, graph, after, count};
  if (parameters && parameters->type == NodeType::allocate)
    return entry(__func__, [&] { return add_allocation(place, &parameters->alloc); });
  return add_node(__func__, place, [&] {
    return parameters && parameters->type == NodeType::free ? free_task(parameters->free)
                                                            : task_of(parameters);
  });
}

hipError_t hipGraphNodeSetParams(hipGraphNode_t node, hipGraphNodeParams* parameters) {
  return set_node(__func__, node, [&] { return task_of(parameters); });
}

hipError_t hipGraphExecNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node,
                                     hipGraphNodeParams* parameters) {
  return set_node(__func__, executable, node, [&] { return task_of(parameters); });
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after,
                                size_t count) {
  return add_node(__func__, {out, graph, after, count}, [] { return Task(); });
}

// Host functions

hipError_t hipGraphAddHostNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after,
                               size_t count, const hipHostNodeParams* parameters) {
  return add_node(__func__, {out, graph, after, count}, [&] { return host_node_task(parameters); });
}

hipError_t hipGraphHostNodeGetParams(hipGraphNode_t node, hipHostNodeParams* out) {
  return entry(__func__,
               [&]() -> Status { return put(out, TRY(detail_of<hipHostNodeParams>(node, NodeType::host))); });
}

hipError_t hipGraphHostNodeSetParams(hipGraphNode_t node, const hipHostNodeParams* parameters) {
  return set_node(__func__, node, [&] { return host_node_task(parameters); });
}

hipError_t hipGraphExecHostNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node,
                                         const hipHostNodeParams* parameters) {
  return set_node(__func__, executable, node, [&] { return host_node_task(parameters); });
}

// Child graphs

hipError_t hipGraphAddChildGraphNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after,
                                     size_t count, hipGraph_t child) {
  return add_node(__func__, {out, graph, after, count}, [&] { return child_node_task(child); });
}

hipError_t hipGraphChildGraphNodeGetGraph(hipGraphNode_t node, hipGraph_t* out) {
  return entry(__func__, [&]() -> Status {
    return put(out, TRY(detail_of<Ref<Graph>>(node, NodeType::graph))->handle());
  });
}

hipError_t hipGraphExecChildGraphNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node,
                                               hipGraph_t child) {
  return set_node(__func__, executable, node, [&] { return child_node_task(child); });
}

// Events

hipError_t hipGraphAddEventRecordNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after,
                                      size_t count, hipEvent_t event) {
  return add_node(__func__, {out, graph, after, count},
                  [&] { return event_node_task(NodeType::record_event, event); });
}

hipError_t hipGraphEventRecordNodeGetEvent(hipGraphNode_t node, hipEvent_t* out) {
  return entry(__func__, [&] { return get_event(node, NodeType::record_event, out); });
}

hipError_t hipGraphEventRecordNodeSetEvent(hipGraphNode_t node, hipEvent_t event) {
  return set_node(__func__, node, [&] { return event_node_task(NodeType::record_event, event); });
}

hipError_t hipGraphExecEventRecordNodeSetEvent(hipGraphExec_t executable, hipGraphNode_t node,
                                               hipEvent_t event) {
  return set_node(__func__, executable, node, [&] { return event_node_task(NodeType::record_event, event); });
}

hipError_t hipGraphAddEventWaitNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after,
                                    size_t count, hipEvent_t event) {
  return add_node(__func__, {out, graph, after, count},
                  [&] { return event_node_task(NodeType::wait_event, event); });
}

hipError_t hipGraphEventWaitNodeGetEvent(hipGraphNode_t node, hipEvent_t* out) {
  return entry(__func__, [&] { return get_event(node, NodeType::wait_event, out); });
}

hipError_t hipGraphEventWaitNodeSetEvent(hipGraphNode_t node, hipEvent_t event) {
  return set_node(__func__, node, [&] { return event_node_task(NodeType::wait_event, event); });
}

hipError_t hipGraphExecEventWaitNodeSetEvent(hipGraphExec_t executable, hipGraphNode_t node,
                                             hipEvent_t event) {
  return set_node(__func__, executable, node, [&] { return event_node_task(NodeType::wait_event, event); });
}

// Memory

hipError_t hipGraphAddMemAllocNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after,
                                   size_t count, hipMemAllocNodeParams* parameters) {
  return entry(__func__, [&] { return add_allocation({out, graph, after, count}, parameters); });
}

hipError_t hipGraphMemAllocNodeGetParams(hipGraphNode_t node, hipMemAllocNodeParams* out) {
  return entry(__func__, [&]() -> Status {
    return put(out, TRY(detail_of<Ref<MemoryUse>>(node, NodeType::allocate))->parameters);
  });
}

hipError_t hipGraphAddMemFreeNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after,
                                  size_t count, void* pointer) {
  return add_node(__func__, {out, graph, after, count}, [&] { return free_task(pointer); });
}

hipError_t hipDrvGraphAddMemFreeNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after,
                                     size_t count, void* pointer) {
  return hipGraphAddMemFreeNode(out, graph, after, count, pointer);
}

hipError_t hipGraphMemFreeNodeGetParams(hipGraphNode_t node, void** out) {
  return entry(__func__, [&]() -> Status {
    return put(out, TRY(detail_of<Ref<MemoryUse>>(node, NodeType::free))->parameters.dptr);
  });
}

}  // extern "C"
}  // namespace tercel::hip
