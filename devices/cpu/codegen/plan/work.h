// What a kernel does, counted by the kinds of work whose costs depend on its layout.
#pragma once

namespace tercel::cpu {

// Counts allow for how often loops are guessed to run, and for instructions that take longer than most.
struct Work {
  // What a work-item does if it runs by itself.
  struct Alone {
    double instructions = 0;  // apart from the accesses below
    double scattered_accesses = 0;
    double irregular_loads = 0;  // those of them that are in loops and do not walk
  } alone;

  // What a wave does. It stays in a loop until its last lane leaves.
  double uniform = 0;       // instructions that are done once
  double strided = 0;       // once for each row
  double vector_words = 0;  // for each lane, by the 32-bit words that they make or move
  double row_accesses = 0;  // the loads and stores among those, which move whole vectors
  double gathers = 0, walking_loads = 0;
  double scatters = 0, walking_stores = 0;
  double long_vector_words = 0;  // moved in types such as float8, which take a register for each element
  double transposed_words = 0;   // those that differ between lanes, in the deepest loops
  double barriers = 0;

  // The most 32-bit words that differ between lanes and are needed at once, in the deepest loops.
  unsigned live_words = 0;
  unsigned size = 0;  // in instructions
  bool divides_indices =
      false;  // coordinates come from an index by division, so a row may cross a line's end
};

}  // namespace tercel::cpu
