// What the analyses of a wave may take for granted.
#pragma once

#include <cstdint>

namespace tercel {

// What holds for every launch of the code that is being generated.
struct LaunchFacts {
  bool single_row = false;       // in each group, y and z are 0
  bool arguments_apart = false;  // each pointer argument lies in an allocation of its own
  uint32_t max_items = 0;        // in a group; 0 if that is not known
};

}  // namespace tercel
