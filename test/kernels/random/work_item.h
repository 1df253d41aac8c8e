// One work-item's variables and private memory, and the values that expressions have for it.
#pragma once

#include "test/kernels/random/races.h"

namespace random_kernel {

// What the work-items of a group have in common.
struct Group {
  const Program& program;
  const Placement& placement;
  Memory& memory;  // the global arrays and the group's local ones
  Races& races;
  Size3 id, shape;
};

// Every function throws InvalidProgram at an index or a value outside its bounds, and at a race.
class WorkItem {
 public:
  using Value = std::array<Wide, 4>;

  // `member` is the flat local id.
  WorkItem(const Group& group, size_t member);

  Wide evaluate(const Expr& node, int component = 0);
  Value evaluate_all(const Expr& node);
  void write(const Node& target, Value value);
  void set(int variable, const Value& value) { variables_[variable] = value; }
  void update_atomically(const Statement& atomic);

 private:
  uint8_t* address(const Node& element, Access access);
  Wide unwrapped(const Node& node, int component);

  const Group& group_;
  size_t member_;
  Size3 local_;
  Memory own_;
  std::vector<Value> variables_;
};

// The coordinates of a flat index, in which x counts fastest.
Size3 position(size_t index, const Size3& size);

}  // namespace random_kernel
