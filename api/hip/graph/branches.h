// Spreads a graph's nodes over branches that run side by side, so that a node may wait for a later one.
#pragma once

#include "api/hip/graph/graph.h"

namespace tercel::hip {

// A wider graph has all the rest in its last branch. AMD's runtime has four.
inline constexpr size_t max_branches = 16;

// Where a node runs. Steps are the nodes in running order, with a child graph's node followed by its own.
struct Placement {
  size_t branch = 0;
  std::vector<size_t> after;  // the steps of other branches that it must wait for
  bool is_awaited = false;    // by a step of another branch
};

// One for each step. A node follows only its own ancestors in its branch.
Result<std::vector<Placement>> place_steps(const Graph& graph);

}  // namespace tercel::hip
