#include "test/kernels/random/work_item.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace random_kernel {
namespace {

Wide compute(Op op, Type type, Wide a, Wide b) {
  using Unsigned = unsigned __int128;
  const auto bits = uint64_t(Type{type.bits}.wrap(a));
  const int count = int(b & (type.bits - 1));
  switch (op) {
  case Op::add: return a + b;
  case Op::subtract: return a - b;
  case Op::multiply: return Wide(Unsigned(a) * Unsigned(b));
  case Op::divide:
  case Op::remainder:
    require(b > 0, "a divisor that is not positive");
    return op == Op::divide ? a / b : a % b;
  case Op::bit_and: return a & b;
  case Op::bit_or: return a | b;
  case Op::bit_xor: return a ^ b;
  case Op::shift_left: return a << count;
  case Op::shift_right: return a >> count;
  case Op::less: return a < b;
  case Op::less_equal: return a <= b;
  case Op::equal: return a == b;
  case Op::not_equal: return a != b;
  case Op::min: return std::min(a, b);
  case Op::max: return std::max(a, b);
  case Op::mul_hi: return Wide(Unsigned(a) * Unsigned(b) >> type.bits);
  case Op::rotate: return Wide(bits) << count | Wide(bits) >> (type.bits - count);
  case Op::clz: return type.bits - std::bit_width(bits);
  case Op::popcount: return std::popcount(bits);
  default: throw std::logic_error("not an arithmetic operation");
  }
}

Wide read(const uint8_t* element, Type type, int component) {
  uint64_t bits = 0;
  std::memcpy(&bits, element + component * type.bits / 8, type.bits / 8);
  return bits;
}

}  // namespace

Size3 position(size_t index, const Size3& size) {
  return {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}

WorkItem::WorkItem(const Group& group, size_t member)
    : group_(group),
      member_(member),
      local_(position(member, group.shape)),
      own_(group.program.arrays.size()),
      variables_(group.program.variables.size()) {
  const std::vector<Array>& arrays = group.program.arrays;
  for (size_t i = 0; i < own_.size(); ++i)
    if (arrays[i].space == Space::private_memory) own_[i].resize(arrays[i].bytes());
}

uint8_t* WorkItem::address(const Node& element, Access access) {
  const Array& array = group_.program.arrays[element.number];
  Place place = group_.placement.of(int(element.number));
  const Wide index = evaluate(element.operands[0]);
  require(index >= 0 && index + place.element < Wide(array.size), "an index outside its array");
  place.element += index;
  if (array.is_exchanged) group_.races.note(member_, access, array, place);
  Memory& memory = array.space == Space::private_memory ? own_ : group_.memory;
  return &memory[place.array][place.element * array.element_bytes()];
}

void WorkItem::write(const Node& target, Value value) {
  for (Wide& part : value) part = target.type.wrap(part);
  if (target.op == Op::variable) return set(int(target.number), value);
  uint8_t* start = address(target, Access::store);
  const int size = target.type.bits / 8;
  for (int i = 0; i < target.type.components; ++i) std::memcpy(start + i * size, &value[i], size);
}

void WorkItem::update_atomically(const Statement& atomic) {
  const Type type = atomic.target->type;
  const Wide operand = evaluate(atomic.value);
  uint8_t* start = address(*atomic.target, Access::atomic);
  const Wide result = compute(atomic.op, type, type.wrap(read(start, type, 0)), operand);
  std::memcpy(start, &result, type.bits / 8);
}

WorkItem::Value WorkItem::evaluate_all(const Expr& node) {
  Value value{};
  for (int i = 0; i < node->type.components; ++i) value[i] = evaluate(node, i);
  return value;
}

Wide WorkItem::evaluate(const Expr& node, int component) {
  const Wide value = node->type.wrap(unwrapped(*node, node->type.components > 1 ? component : 0));
  require(value >= node->low && value <= node->high, "a value outside its bounds");
  return value;
}

Wide WorkItem::unwrapped(const Node& node, int component) {
  const Launch& launch = group_.program.launch;
  const auto n = size_t(node.number);
  auto operand = [&](size_t i) { return evaluate(node.operands[i], component); };
  switch (node.op) {
  case Op::constant: return node.number;
  case Op::variable: return variables_[n][component];
  case Op::argument: return group_.program.arguments[n];
  case Op::global_id: return launch.offset[n] + group_.id[n] * launch.group[n] + local_[n];
  case Op::local_id: return local_[n];
  case Op::group_id: return group_.id[n];
  case Op::global_size: return launch.grid()[n];
  case Op::local_size: return group_.shape[n];
  case Op::num_groups: return launch.groups[n];
  case Op::global_offset: return launch.offset[n];
  case Op::element: return read(address(node, Access::load), node.type, component);
  case Op::component: return evaluate(node.operands[0], int(n));
  case Op::cast: return operand(0);
  case Op::vector: return operand(component);
  case Op::select: return operand(operand(0) ? 1 : 2);
  case Op::logical_and: return operand(0) && operand(1);
  case Op::logical_or: return operand(0) || operand(1);
  default:
    return compute(node.op, node.operands[0]->type, operand(0), node.operands.size() > 1 ? operand(1) : 0);
  }
}

}  // namespace random_kernel
