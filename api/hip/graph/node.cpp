#include "api/hip/graph/node.h"

#include "api/hip/entry.h"
#include "api/hip/graph/executable.h"

namespace tercel::hip {

Status add_at(const Place& place, const MakePlacedTask& make) {
  TRY(require(place.out, "the result pointer"));
  Ref<Graph> graph = TRY(lookup(place.graph));
  std::vector<Node*> dependencies = TRY(lookup_nodes(*graph, place.dependencies, place.count));
  return put(place.out, graph->add(TRY(make(*graph, dependencies)), dependencies).handle());
}

hipError_t add_node(const char* name, const Place& place, const MakeTask& make) {
  return entry(name, [&] { return add_at(place, [&](auto&, auto) { return make(); }); });
}

hipError_t set_node(const char* name, hipGraphNode_t node, const MakeTask& make) {
  return entry(name, [&]() -> Status {
    TRY(lookup(node));
    Task task = TRY(make());
    Ref<Node> found = TRY(lookup(node, task.type));
    found->replace(TRY(keeping_attributes(found->task(), std::move(task))));
    return {};
  });
}

hipError_t set_node(const char* name, hipGraphExec_t executable, hipGraphNode_t node, const MakeTask& make) {
  return entry(name, [&]() -> Status {
    Ref<Executable> found = TRY(lookup(executable));
    Ref<Node> original = TRY(lookup(node));
    return found->replace(*original, TRY(keeping_attributes(original->task(), TRY(make()))));
  });
}

}  // namespace tercel::hip
