#include "test/kernels/random/values.h"

#include <algorithm>
#include <bit>

namespace random_kernel {

Type Values::scalar_type() { return dice_.pick({u32, u32, u32, i32, i32, u64, i64, u16, i16, u8, i8}); }
Type Values::any_type() { return dice_.percent(12) ? u32x4 : scalar_type(); }
Type Values::index_type() { return dice_.pick({i32, i32, u32, u32, u64, i64}); }

Expr Values::number(int value) {
  constexpr size_t max_arguments = 8;
  if (dice_.percent(70)) return constant(i32, value);
  std::vector<int32_t>& arguments = program_.arguments;
  const size_t position = std::ranges::find(arguments, value) - arguments.begin();
  if (position == max_arguments) return constant(i32, value);
  if (position == arguments.size()) arguments.push_back(value);
  return make({Op::argument, i32, position, {}, value, value});
}

Expr Values::query(Op op, unsigned dimension) {
  const Launch& launch = program_.launch;
  auto leaf = [&](Wide first, Wide count, bool uniform) {
    return make({op, u64, dimension, {}, first, first + count - 1, uniform});
  };
  switch (op) {
  case Op::global_id: return leaf(launch.offset[dimension], launch.grid()[dimension], false);
  case Op::local_id: return leaf(0, launch.group[dimension], false);
  case Op::group_id: return leaf(0, launch.groups[dimension], true);
  case Op::global_size: return leaf(launch.grid()[dimension], 1, true);
  case Op::local_size:
    return leaf(launch.group[dimension] - launch.missing[dimension], launch.missing[dimension] + 1, true);
  case Op::num_groups: return leaf(launch.groups[dimension], 1, true);
  default: return leaf(launch.offset[dimension], 1, true);
  }
}

Expr Values::literal(Type type) {
  return constant(type, dice_.pick<Wide>({dice_.between(-3, 9), dice_.between(0, 300), dice_.bits(),
                                          dice_.bits(), type.lowest(), type.highest()}));
}

Expr Values::variable(const std::vector<Expr>& variables, bool uniform) {
  std::vector<Expr> allowed = variables;
  if (uniform) std::erase_if(allowed, [](const Expr& variable) { return !variable->uniform; });
  return allowed.empty() ? number(dice_.between(0, 9)) : dice_.pick(allowed);
}

Expr Values::value(const Scope& scope, Type type, bool uniform, int depth) {
  uniform |= dice_.percent(10);
  Expr result;
  const int roll = dice_.between(1, 100);
  if (depth <= 0 || roll <= 15) {
    const int leaf = dice_.between(1, 10);
    result = leaf == 1 ? literal(type) : leaf <= 3 ? origin(scope, uniform) : variable(scope.values, uniform);
  } else if (roll <= 50) {
    result = load(scope, uniform, depth - 1);
  } else if (roll <= 58) {
    const Expr test = condition(scope, uniform, depth - 1);
    const Expr yes = value(scope, type, uniform, depth - 1);
    result = select(test, yes, value(scope, type, uniform, depth - 1));
  } else if (type == u32x4 && roll <= 75) {
    auto part = [&] { return value(scope, u32, uniform, depth - 1); };
    result = make({Op::vector, u32x4, 0, {part(), part(), part(), part()}});
  } else {
    result = arithmetic(scope, dice_.percent(75) ? type : any_type(), uniform, depth - 1);
  }
  if (result->type.components > type.components)
    result = make({Op::component, u32, dice_.between(0, 3), {result}});
  if (result->type.components < type.components) result = cast(u32, result);
  return cast(type, result);
}

Expr Values::arithmetic(const Scope& scope, Type type, bool uniform, int depth) {
  const Op op =
      dice_.pick({Op::add, Op::add, Op::subtract, Op::multiply, Op::multiply, Op::divide, Op::remainder,
                  Op::bit_and, Op::bit_or, Op::bit_xor, Op::bit_xor, Op::shift_left, Op::shift_right, Op::min,
                  Op::max, Op::mul_hi, Op::rotate, Op::clz, Op::popcount});
  const Expr a = value(scope, type, uniform, depth);
  if (op == Op::clz || op == Op::popcount) return apply(op, {a});
  if (op != Op::divide && op != Op::remainder) return apply(op, {a, value(scope, type, uniform, depth)});
  if (dice_.percent(30)) return apply(op, a, dice_.between(1, 100));
  Expr b = value(scope, type, uniform, 0);
  if (type == u32x4) return apply(op, {a, apply(Op::bit_or, b, 1)});
  // The lanes that skip the division often hold a zero.
  if (dice_.percent(60)) b = apply(Op::bit_and, b, 7);
  return select(apply(Op::less, {constant(type, 0), b}), apply(op, {a, b}), a);
}

Expr Values::condition(const Scope& scope, bool uniform, int depth) {
  const int roll = dice_.between(1, 100);
  if (depth > 0 && roll <= 15) {
    const Op op = dice_.pick({Op::logical_and, Op::logical_or});
    return apply(op, {condition(scope, uniform, depth - 1), condition(scope, uniform, depth - 1)});
  }
  const Op op = dice_.pick({Op::less, Op::less, Op::less_equal, Op::equal, Op::not_equal});
  if (roll <= 45) {
    // Splits the work-items into runs, so that whole waves go one way.
    const Expr id = origin(scope, uniform);
    const Wide limit = id->low + dice_.bits() % (id->high - id->low + 1);
    return dice_.percent(50) ? apply(op, id, limit) : apply(op, {constant(id->type, limit), id});
  }
  const Type type = scalar_type();
  const Expr a = value(scope, type, uniform, depth);
  if (roll <= 65)
    return apply(dice_.percent(50) ? Op::less : Op::less_equal, {a, value(scope, type, uniform, depth)});
  const Expr few_bits = apply(Op::bit_and, a, dice_.pick({1, 3, 3, 7, 31}));
  return apply(op, few_bits, dice_.between(1, int(std::max<Wide>(few_bits->high, 1))));
}

Expr Values::element(int array, const Expr& index) {
  const Array& info = program_.arrays[array];
  Node node{Op::element, info.type, array, {index}};
  node.uniform = info.space != Space::private_memory;
  return make(node);
}

Expr Values::any_element(const Scope& scope, int array, bool uniform, int depth) {
  return element(array, index(scope, program_.arrays[array].size, uniform, depth));
}

Expr Values::load(const Scope& scope, bool uniform, int depth) {
  if (!uniform && !scope.slots.empty() && dice_.percent(15)) {
    const Slot slot = dice_.pick(scope.slots);
    return slot.guard ? select(slot.guard, slot.element, literal(u8)) : slot.element;
  }
  std::vector<int> arrays = scope.arrays;
  if (uniform)
    std::erase_if(arrays, [&](int i) { return program_.arrays[i].space == Space::private_memory; });
  const int array = dice_.pick(arrays);
  return dice_.percent(20) ? guarded_load(scope, array, uniform, depth)
                           : any_element(scope, array, uniform, depth);
}

// Where the guard fails, the address is far outside the array.
Expr Values::guarded_load(const Scope& scope, int array, bool uniform, int depth) {
  const int size = int(program_.arrays[array].size);
  Expr wild = cast(dice_.pick({u32, u64}), origin(scope, uniform));
  switch (dice_.between(1, 4)) {
  case 1: wild = apply(Op::multiply, {wild, number(1 << 28)}); break;
  case 2:
    wild = apply(Op::shift_right, {value(scope, u64, uniform, depth), value(scope, u8, uniform, 0)});
    break;
  case 3: wild = apply(Op::subtract, {cast(wild->type, number(dice_.between(0, 40))), wild}); break;
  default: wild = apply(Op::subtract, {wild, number(dice_.between(1, 40))});
  }
  return select(apply(Op::less, {wild, number(size)}), element(array, wild), literal(u8));
}

Expr Values::origin(const Scope& scope, bool uniform) {
  if (dice_.percent(65)) return variable(scope.indices, uniform);
  const Op op = uniform ? dice_.pick({Op::group_id, Op::group_id, Op::global_size, Op::local_size,
                                      Op::num_groups, Op::global_offset})
                        : dice_.pick({Op::global_id, Op::local_id});
  const Expr id = query(op, dice_.percent(60) ? 0 : dice_.between(0, 2));
  return cast(id->high <= i32.highest() ? index_type() : u64, id);
}

Expr Values::reshape(const Scope& scope, const Expr& index, bool uniform, int depth) {
  switch (dice_.between(1, 16)) {
  case 1:
  case 2: return apply(Op::add, {index, number(dice_.between(1, 70))});
  case 3: return apply(Op::subtract, {index, number(dice_.between(1, 70))});
  case 4: return apply(Op::subtract, {constant(index->type, index->high), index});
  case 5: return apply(Op::multiply, {index, number(dice_.pick({-2, -1, 0, 1, 2, 3, 4, 8, 17}))});
  case 6: {  // one field of a record
    const int fields = dice_.between(2, 5);
    return apply(Op::add, apply(Op::multiply, index, fields), dice_.between(0, fields - 1));
  }
  case 7:
  case 8: {  // wraps within the first lanes
    const Type narrow = dice_.pick({u8, u8, i8, i8, u16, i16, u32, i32});
    const Expr near_end = apply(Op::add, index, narrow.highest() - index->low - dice_.between(0, 40));
    return cast(index_type(), cast(narrow, near_end));
  }
  case 9:
    return apply(Op::bit_and, {index, number(dice_.pick({1, 3, 7, 15, 31, 63, 255, 0xfffe, 0xfff8, 0x55}))});
  case 10:
    return apply(dice_.percent(70) ? Op::bit_xor : Op::bit_or,
                 {index, number(dice_.pick({1, 2, 3, 7, 8, 16, 32}))});
  case 11:
    return apply(dice_.percent(50) ? Op::remainder : Op::divide,
                 {index, number(dice_.pick({2, 3, 8, 16, 33}))});
  case 12:
    return apply(dice_.percent(60) ? Op::shift_right : Op::shift_left, {index, number(dice_.between(1, 5))});
  case 13: return apply(dice_.percent(50) ? Op::min : Op::max, {index, number(dice_.between(0, 50))});
  case 14: return apply(dice_.percent(70) ? Op::add : Op::subtract, {index, origin(scope, uniform)});
  case 15:
    return apply(Op::add, {index, apply(Op::multiply, {origin(scope, true), number(dice_.between(2, 40))})});
  default: return apply(Op::add, {index, value(scope, u8, uniform, depth)});
  }
}

Expr Values::confine(Expr index, Wide size) {
  if (index->low >= 0 && index->high < size) return index;
  const bool can_slide = index->high - index->low < size;
  if (can_slide && dice_.percent(60)) return apply(Op::subtract, index, index->low);
  switch (dice_.between(1, 3)) {
  case 1: return apply(Op::bit_and, index, std::bit_floor(uint64_t(size)) - 1);
  case 2: return apply(Op::remainder, {cast(Type{index->type.bits}, index), number(int(size))});
  default: return apply(Op::min, apply(Op::max, index, 0), size - 1);
  }
}

Expr Values::index(const Scope& scope, Wide size, bool uniform, int depth) {
  uniform |= dice_.percent(12);
  Expr index = dice_.percent(10) ? value(scope, index_type(), uniform, depth) : origin(scope, uniform);
  for (int steps = dice_.pick({0, 1, 1, 1, 2, 2, 3}); steps > 0; --steps)
    index = reshape(scope, index, uniform, depth);
  return confine(index, size);
}

Expr Values::permute(const Expr& id) {
  const int count = int(id->high + 1);
  switch (dice_.between(1, 10)) {
  case 1: return apply(Op::add, {id, number(dice_.between(1, 40))});
  case 2: return apply(Op::subtract, {cast(id->type, number(count - 1)), id});
  case 3: return apply(Op::multiply, {id, number(dice_.between(1, 3))});
  case 4: return apply(Op::add, apply(Op::multiply, id, 2), 1);
  case 5: return apply(Op::bit_xor, {id, number(dice_.pick({1, 3, 4, 8, 21}))});
  case 6: {
    const Expr shifted = apply(Op::add, id, dice_.between(1, 40));
    return apply(Op::remainder, {shifted, number(count)});
  }
  case 7: {  // wraps within each 256
    const Expr low_byte = cast(u8, apply(Op::add, id, dice_.between(220, 255)));
    return apply(Op::add, {apply(Op::bit_and, id, 0xff00), low_byte});
  }
  case 8: {  // transposed
    const int width = dice_.pick({2, 4, 5, 16});
    const Expr column = apply(Op::multiply, apply(Op::remainder, id, width), (count + width - 1) / width);
    return apply(Op::add, {column, apply(Op::divide, id, width)});
  }
  default: return id;
  }
}

}  // namespace random_kernel
