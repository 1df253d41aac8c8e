// How a kernel with exchanges shares out memory. A team is some neighbouring lanes of one wave. It has a run
// of cells in each array, one for each position in the team and perhaps some to spare, and touches no others.
// So waves and groups never race, whatever a team does in its run.
#pragma once

#include "test/kernels/random/values.h"

namespace random_kernel {

// Where the runs lie in an array.
struct Runs {
  Expr home;    // the index of this lane's own cell
  Wide stride;  // from one cell of a run to the next
  Wide extent;  // elements that hold all the runs
};

struct Teams {
  int size;       // the most lanes in one
  int cells;      // in a run; at least `size`
  Expr number;    // of this lane's team, in its group
  Expr position;  // of this lane, in its team
  Expr present;   // how many lanes this team has
  Runs global, local;
};

Launch choose_awkward_launch(Dice& dice, size_t wave_size);

// `member` and `group` are flat ids, and `group_size` is that of the lane's own group.
Teams choose_teams(Dice& dice, Values& values, const Program& program, const Expr& member, const Expr& group,
                   const Expr& group_size);

}  // namespace random_kernel
