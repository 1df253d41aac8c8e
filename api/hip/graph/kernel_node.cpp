#include "api/hip/graph/kernel_node.h"

#include <cmath>

#include "api/hip/entry.h"
#include "api/hip/graph/node.h"
#include "api/hip/module/launch.h"
#include "api/hip/module/module.h"
#include "api/hip/module/registry.h"
#include "core/program/program.h"

namespace tercel::hip {
namespace {

// The attributes' union, of which a call touches only the member that it names.
union AttributeValue {
  AccessPolicyWindow access_policy;
  int number;
};

Status check_policy(const AccessPolicyWindow& policy) {
  using enum AccessPolicyWindow::Property;
  TRY(check_choice(policy.hitProp, persisting));
  TRY(check_choice(policy.missProp, streaming));
  if (std::isnan(policy.hitRatio) || policy.hitRatio < 0 || policy.hitRatio > 1)
    return fail(hipErrorInvalidValue, "a hit ratio of {} is outside 0 to 1", policy.hitRatio);
  if (policy.num_bytes)
    return fail(hipErrorInvalidValue, "a window of {} bytes is over the limit of 0", policy.num_bytes);
  return {};
}

Failure no_attribute(KernelNodeAttribute attribute) {
  return fail(hipErrorInvalidValue, "kernel nodes have no attribute {}", std::to_underlying(attribute));
}

hipKernelNodeParams show(Node& node) {
  const Dispatch& dispatch = *node.task().command<Dispatch>();
  const KernelInfo& kernel = dispatch.kernel->info();
  node.shown_bytes.assign(dispatch.kernarg.begin(), dispatch.kernarg.end());
  node.shown_pointers.clear();
  for (const ArgumentInfo& argument : kernel.arguments)
    node.shown_pointers.push_back(node.shown_bytes.data() + argument.offset);
  const auto& [grid, group] = std::tie(dispatch.packet.grid, dispatch.packet.group);
  auto blocks = [&](int axis) { return static_cast<uint32_t>(divide_up(grid[axis], group[axis])); };
  return {.blockDim = {group[0], group[1], group[2]},
          .func = std::get<KernelDetail>(node.task().detail).function,
          .gridDim = {blocks(0), blocks(1), blocks(2)},
          .kernelParams = node.shown_pointers.data(),
          .sharedMemBytes = dispatch.packet.group_bytes - kernel.group_bytes};
}

}  // namespace

Result<Task> kernel_task(const hipKernelNodeParams* parameters) {
  TRY(require(parameters, "the parameters"));
  const auto& [block, extra, function, grid, arguments, shared_bytes] = *parameters;
  TRY(require(function, "the function"));
  Result<Ref<Kernel>> kernel = lookup(static_cast<hipFunction_t>(const_cast<void*>(function)));
  if (!kernel) kernel = find_kernel(function, current_context());
  Launch launch{in_blocks(grid, block), shared_bytes, nullptr, arguments, extra};
  return Task{NodeType::kernel, batch_of(TRY(prepare(TRY(kernel), launch))), KernelDetail{function}};
}

extern "C" {

hipError_t hipGraphAddKernelNode(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* after,
                                 size_t count, const hipKernelNodeParams* parameters) {
  return add_node(__func__, {out, graph, after, count}, [&] { return kernel_task(parameters); });
}

hipError_t hipGraphKernelNodeGetParams(hipGraphNode_t node, hipKernelNodeParams* out) {
  return entry(__func__, [&]() -> Status { return put(out, show(*TRY(lookup(node, NodeType::kernel)))); });
}

hipError_t hipGraphKernelNodeSetParams(hipGraphNode_t node, const hipKernelNodeParams* parameters) {
  return set_node(__func__, node, [&] { return kernel_task(parameters); });
}

hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node,
                                           const hipKernelNodeParams* parameters) {
  return set_node(__func__, executable, node, [&] { return kernel_task(parameters); });
}

hipError_t hipGraphKernelNodeGetAttribute(hipGraphNode_t handle, KernelNodeAttribute attribute,
                                          AttributeValue* value) {
  return entry(__func__, [&]() -> Status {
    Ref<Node> node = TRY(lookup(handle, NodeType::kernel));
    TRY(require(value, "the value"));
    const auto& detail = std::get<KernelDetail>(node->task().detail);
    switch (attribute) {
    case KernelNodeAttribute::access_policy: return put(&value->access_policy, detail.access_policy);
    case KernelNodeAttribute::cooperative: return put(&value->number, detail.cooperative);
    case KernelNodeAttribute::priority: return put(&value->number, detail.priority);
    }
    return no_attribute(attribute);
  });
}

hipError_t hipGraphKernelNodeSetAttribute(hipGraphNode_t handle, KernelNodeAttribute attribute,
                                          const AttributeValue* value) {
  return entry(__func__, [&]() -> Status {
    Ref<Node> node = TRY(lookup(handle, NodeType::kernel));
    TRY(require(value, "the value"));
    Task task = node->task();
    switch (attribute) {
    case KernelNodeAttribute::access_policy:
      TRY(check_policy(value->access_policy));
      std::get<KernelDetail>(task.detail).access_policy = value->access_policy;
      break;
    case KernelNodeAttribute::cooperative:
      std::get<KernelDetail>(task.detail).cooperative = value->number;
      break;
    case KernelNodeAttribute::priority: std::get<KernelDetail>(task.detail).priority = value->number; break;
    default: return no_attribute(attribute);
    }
    node->replace(TRY(with_residency(std::move(task))));
    return {};
  });
}

hipError_t hipGraphKernelNodeCopyAttributes(hipGraphNode_t source, hipGraphNode_t destination) {
  return entry(__func__, [&]() -> Status {
    Ref<Node> from = TRY(lookup(source, NodeType::kernel));
    Ref<Node> to = TRY(lookup(destination, NodeType::kernel));
    to->replace(TRY(keeping_attributes(from->task(), to->task())));
    return {};
  });
}

}  // extern "C"
}  // namespace tercel::hip
