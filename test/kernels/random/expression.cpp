#include "test/kernels/random/expression.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace random_kernel {
namespace {

struct Bounds {
  Wide low, high;

  bool within(Type type) const { return low >= type.lowest() && high <= type.highest(); }
};

Bounds product(const Node& a, const Node& b) {
  auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

// Bounds on the result before it wraps, where they are known.
std::optional<Bounds> exact_bounds(Op op, const Node& a, const Node& b) {
  const bool natural = a.low >= 0 && b.low >= 0;
  const bool plain_shift = natural && b.high < std::min(a.type.bits, 63);
  switch (op) {
  case Op::add: return Bounds{a.low + b.low, a.high + b.high};
  case Op::subtract: return Bounds{a.low - b.high, a.high - b.low};
  case Op::min: return Bounds{std::min(a.low, b.low), std::min(a.high, b.high)};
  case Op::max: return Bounds{std::max(a.low, b.low), std::max(a.high, b.high)};
  case Op::multiply:
    if (std::min(a.high, b.high) <= i64.highest()) return product(a, b);
    break;
  case Op::divide:
    if (natural && b.low > 0) return Bounds{a.low / b.high, a.high / b.low};
    break;
  case Op::remainder: return Bounds{a.low < 0 ? -b.high : 0, std::max<Wide>(b.high - 1, 0)};
  case Op::bit_and:
    if (b.low >= 0) return Bounds{0, natural ? std::min(a.high, b.high) : b.high};
    break;
  case Op::bit_or:
  case Op::bit_xor:
    if (natural) return Bounds{0, (Wide(1) << std::bit_width(uint64_t(a.high | b.high))) - 1};
    break;
  case Op::shift_left:
    if (plain_shift) return Bounds{a.low << b.low, a.high << b.high};
    break;
  case Op::shift_right:
    if (plain_shift) return Bounds{a.low >> b.high, a.high >> b.low};
    break;
  default: break;
  }
  return std::nullopt;
}

Expr apply_as(Type type, Op op, std::vector<Expr> operands) {
  const Type result = operands[0]->type;
  operands[0] = cast(type, operands[0]);
  return cast(result, apply(op, std::move(operands)));
}

}  // namespace

Expr make(Node node) {
  for (const Expr& operand : node.operands) node.uniform &= operand->uniform;
  return std::make_shared<Node>(std::move(node));
}

Expr constant(Type type, Wide value) {
  value = type.wrap(value);
  return make({Op::constant, type, value, {}, value, value});
}

Expr cast(Type type, const Expr& value) {
  if (value->type == type) return value;
  if (value->op == Op::constant) return constant(type, value->number);
  if (!Bounds{value->low, value->high}.within(type)) return make({Op::cast, type, 0, {value}});
  return make({Op::cast, type, 0, {value}, value->low, value->high});
}

Expr select(const Expr& condition, const Expr& yes, const Expr& no) {
  const Expr other = cast(yes->type, no);
  return make({Op::select,
               yes->type,
               0,
               {condition, yes, other},
               std::min(yes->low, other->low),
               std::max(yes->high, other->high)});
}

Expr apply(Op op, std::vector<Expr> operands) {
  const Type type = operands[0]->type;
  for (Expr& operand : operands) operand = cast(type, operand);
  if (op >= Op::less && op <= Op::logical_or) return make({op, i32, 0, std::move(operands), 0, 1});
  if (op <= Op::shift_right && type.bits < 32) return apply_as(i32, op, std::move(operands));

  const std::optional<Bounds> bounds = exact_bounds(op, *operands.front(), *operands.back());
  if (bounds && bounds->within(type))
    return make({op, type, 0, std::move(operands), bounds->low, bounds->high});
  const bool may_overflow = op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::shift_left;
  if (may_overflow && type.is_signed) return apply_as(Type{type.bits}, op, std::move(operands));
  return make({op, type, 0, std::move(operands)});
}

Expr apply(Op op, const Expr& left, Wide right) { return apply(op, {left, constant(left->type, right)}); }

}  // namespace random_kernel
