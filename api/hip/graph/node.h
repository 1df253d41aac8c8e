// What the entry points for all types of node share. Each type has one function that makes its task, which
// is then added to a graph, put in a node, or put in an executable's copy of a node.
#pragma once

#include "api/hip/graph/graph.h"

namespace tercel::hip {

using MakeTask = std::function<Result<Task>()>;

// Where a new node goes.
struct Place {
  hipGraphNode_t* out;
  hipGraph_t graph;
  const hipGraphNode_t* dependencies;
  size_t count;
};

// Adds a node inside an entry point of the caller's own.
Status add_at(const Place& place, const MakePlacedTask& make);

// These are whole entry points, and `name` is the caller's.
hipError_t add_node(const char* name, const Place& place, const MakeTask& make);
hipError_t set_node(const char* name, hipGraphNode_t node, const MakeTask& make);
hipError_t set_node(const char* name, hipGraphExec_t executable, hipGraphNode_t node, const MakeTask& make);

}  // namespace tercel::hip
