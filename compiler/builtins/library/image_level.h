// Where an image instruction finds its level. The compiler passes this to the built-in library.
#pragma once

namespace tercel {

enum class LevelFrom : unsigned {
  first,      // of the descriptor
  address,    // the one after the coordinates
  gradients,  // of each axis along x and then along y, before the coordinates
};

}  // namespace tercel
