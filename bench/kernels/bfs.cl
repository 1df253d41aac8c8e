// Scatters from few lanes: a breadth-first search from node 0, one launch for each level.
KERNEL bfs_start(GLOBAL int* levels, int nodes) {
  int i = GLOBAL_X;
  if (i < nodes) levels[i] = i == 0 ? 0 : -1;
}

KERNEL bfs(GLOBAL int* levels, GLOBAL const int* starts, GLOBAL const int* edges, int nodes, int level) {
  int i = GLOBAL_X;
  if (i >= nodes || levels[i] != level) return;
  for (int k = starts[i]; k < starts[i + 1]; ++k)
    if (levels[edges[k]] < 0) levels[edges[k]] = level + 1;
}
