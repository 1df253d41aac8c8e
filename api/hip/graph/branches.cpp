#include "api/hip/graph/branches.h"

#include <algorithm>

namespace tercel::hip {
namespace {

// What has finished at some point of a graph: for each branch, how many of its steps.
using Past = std::array<uint32_t, max_branches>;

void merge(Past& past, const Past& other) {
  std::ranges::transform(past, other, past.begin(), std::ranges::max);
}

class Placer {
 public:
  // Gives the past once all of the graph's nodes have finished.
  Result<Past> place(const Graph& graph, const Past& start) {
    std::vector<Past> after_node(graph.nodes().size(), start);
    Past end = start;
    for (const Node* node : TRY(graph.sorted())) {
      Past& past = after_node[node->index];
      for (const Node* dependency : node->dependencies) merge(past, after_node[dependency->index]);
      place_step(past);
      if (const auto* child = std::get_if<Ref<Graph>>(&node->task().detail)) past = TRY(place(**child, past));
      merge(end, past);
    }
    return end;
  }

  std::vector<Placement> places;

 private:
  struct Branch {
    std::vector<size_t> steps;
    Past awaited{};
  };

  // Adds the new step to its own `past`.
  void place_step(Past& past) {
    size_t own = 0;
    while (own + 1 < max_branches && past[own] < branches_[own].steps.size()) ++own;
    Branch& branch = branches_[own];
    Placement place{.branch = own};
    for (size_t other = 0; other < max_branches; ++other)
      if (other != own && past[other] > branch.awaited[other]) {
        place.after.push_back(branches_[other].steps[past[other] - 1]);
        places[place.after.back()].is_awaited = true;
      }
    merge(branch.awaited, past);
    branch.steps.push_back(places.size());
    past[own] = branch.steps.size();
    places.push_back(std::move(place));
  }

  std::array<Branch, max_branches> branches_;
};

}  // namespace

Result<std::vector<Placement>> place_steps(const Graph& graph) {
  Placer placer;
  TRY(placer.place(graph, {}));
  return std::move(placer.places);
}

}  // namespace tercel::hip
