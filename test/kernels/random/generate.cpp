// The half of the generator that makes statements. Races are ruled out by how each array is used:
// - An input is never written.
// - An output has slots, or takes one commutative atomic, or is only ever set to one value.
// - A local array is written only between two barriers, and only through slots or one atomic.
#include <fmt/core.h>

#include "test/kernels/random/builder.h"

namespace random_kernel {
namespace {

struct Context {
  Scope scope;
  int depth = 0;
  int loops = 0;
  // The whole group is here together, so barriers are allowed and uniform variables may change.
  bool convergent = true;
  bool may_call = true;
  std::vector<Statement> jumps;    // the ways out
  std::vector<Statement> atomics;  // each names an array in `number`, and the operation on it

  // Where work-items may part, they must not jump to a place that expects them together.
  Context nested(bool uniform) const {
    Context inner = *this;
    ++inner.depth;
    if (convergent && !uniform) {
      inner.convergent = false;
      inner.jumps.clear();
    }
    return inner;
  }

  void allow(Kind jump) {
    std::erase_if(jumps, [&](const Statement& other) { return other.kind == jump; });
    jumps.push_back({jump});
  }
};

class Generator : Builder {
 public:
  explicit Generator(uint32_t seed) : Builder(seed) {}

  Program program() {
    choose_launch();
    common_.scope.indices = declare_ids();
    declare_arrays();
    for (int helpers = dice_.pick({0, 0, 1, 2}); helpers > 0; --helpers) define_helper();
    define_kernel();
    return program_;
  }

 private:
  void choose_launch() {
    Launch& launch = program_.launch;
    launch.group = dice_.pick<Size3>({{1, 1, 1},
                                      {7, 1, 1},
                                      {32, 1, 1},
                                      {33, 1, 1},
                                      {64, 1, 1},
                                      {100, 1, 1},
                                      {128, 1, 1},
                                      {256, 1, 1},
                                      {16, 16, 1},
                                      {8, 8, 1},
                                      {32, 4, 1},
                                      {5, 3, 1},
                                      {1, 40, 1},
                                      {24, 3, 1},
                                      {8, 4, 2},
                                      {4, 4, 4},
                                      {3, 5, 7},
                                      {64, 1, 2}});
    launch.dimensions = dice_.between(launch.group[2] > 1 ? 3 : launch.group[1] > 1 ? 2 : 1, 3);
    if (launch.group[1] * launch.group[2] == 1 && dice_.percent(60)) launch.dimensions = 1;
    const bool has_offset = dice_.percent(30);
    for (unsigned d = 0; d < launch.dimensions; ++d) {
      if (launch.group_size() * launch.group_count() <= 256) launch.groups[d] = dice_.between(1, 3);
      if (has_offset) launch.offset[d] = dice_.pick<size_t>({0, 1, 5, 64, 250, 65530, 0x7ffffff9});
    }
  }

  Expr new_element(Space space, Type type, const Expr& index) {
    // Outputs have spare elements, which show a store that is too wide.
    return values_.element(new_array(space, type, index->high + (space == Space::output ? 64 : 1)), index);
  }

  void declare_slots() {
    std::vector<Slot>& slots = common_.scope.slots;
    const Type type = values_.any_type();
    if (dice_.percent(20)) {  // the first work-items have none, and their index wraps
      const Expr index = apply(Op::subtract, {cast(u32, item_), values_.number(dice_.between(1, 12))});
      const Expr guard = apply(Op::less, {index, values_.number(int(item_->high))});
      slots.push_back({values_.element(new_array(Space::output, type, item_->high + 64), index), guard});
    } else if (dice_.percent(25)) {  // the fields of a record
      const int fields = dice_.between(2, 4);
      const int array = new_array(Space::output, type, (item_->high + 16) * fields);
      for (int i = 0; i < fields; ++i)
        slots.push_back({values_.element(array, apply(Op::add, apply(Op::multiply, item_, fields), i))});
    } else {
      slots.push_back({new_element(Space::output, type, values_.permute(item_))});
    }
  }

  Statement atomic_on(int array) {
    const Op op =
        dice_.pick({Op::add, Op::add, Op::subtract, Op::bit_and, Op::bit_or, Op::bit_xor, Op::min, Op::max});
    return {.kind = Kind::atomic, .number = array, .op = op};
  }

  void declare_arrays() {
    std::vector<int>& readable = common_.scope.arrays;
    // Large enough for an index that wraps through 16 bits.
    for (Type type : {u32, values_.any_type(), values_.any_type()})
      readable.push_back(new_array(Space::input, type, 70'000));
    for (int i = dice_.between(0, 2); i > 0; --i) {
      const Type type = values_.any_type();
      owned_.push_back(new_array(Space::private_memory, type, dice_.pick({2, 4, 5, 16, 37})));
      readable.push_back(owned_.back());
    }
    for (int i = dice_.pick({0, 0, 1, 1, 2}); i > 0; --i) {
      const Space space = dice_.pick({Space::static_local, Space::dynamic_local});
      const Type type = values_.any_type();
      shared_.push_back(new_element(space, type, values_.permute(member_)));
      readable.push_back(int(shared_.back()->number));
    }
    for (int i = dice_.between(2, 3); i > 0; --i) declare_slots();
    for (int i = dice_.between(0, 2); i > 0; --i) {
      const Type type = dice_.pick({u32, i32});
      common_.atomics.push_back(atomic_on(new_array(Space::output, type, dice_.pick({1, 16, 1000}))));
    }
    flags_ = new_array(Space::output, values_.scalar_type(), 2000);
    result_ = new_element(Space::output, u64, item_);
  }

  Statement statements(const Context& context, int at_most) {
    Statement result;
    for (int count = dice_.between(1, at_most); count > 0; --count)
      result.children.push_back(optional(statement(context)));
    return result;
  }

  Statement statement(const Context& context) {
    const bool uniform = dice_.percent(context.convergent ? 50 : 25);
    if (--budget_ > 0 && context.depth < 5 && dice_.percent(65 - 8 * context.depth)) {
      const int roll = dice_.between(1, 100);
      if (roll <= 25 && context.convergent && !shared_.empty()) return exchange(context);
      if (roll <= 45) return if_else(context, uniform);
      if (roll <= 55) return choice(context, uniform);
      if (roll <= 65) return skippable(context, uniform);
      if (context.loops < 3) return loop(context, uniform);
    }
    const int roll = dice_.between(1, 100);
    if (roll <= 22 && context.depth > 0 && !context.jumps.empty()) return jump(context);
    if (roll <= 30 && context.may_call && !program_.functions.empty()) return call(context);
    if (roll <= 38 && !context.atomics.empty()) return atomic(context);
    return roll <= 65 ? store(context.scope) : update(context);
  }

  Statement update(const Context& context) {
    const Scope& scope = context.scope;
    if (dice_.percent(20)) return assign(cursor_, values_.index(scope, cursor_->high + 1, false));
    Expr target = dice_.pick(scope.values);
    while (target->uniform && !context.convergent) target = dice_.pick(scope.values);
    return mix_into(target, values_.value(scope, target->type, target->uniform));
  }

  Statement store(const Scope& scope) {
    if (dice_.percent(12)) return assign(values_.any_element(scope, flags_, false), constant(u8, 1));
    Slot slot = dice_.pick(scope.slots);
    if (!owned_.empty() && dice_.percent(40)) {
      const int array = dice_.pick(owned_);
      slot = {values_.any_element(scope, array, dice_.percent(30))};
    }
    const Statement write = mix_into(slot.element, values_.value(scope, slot.element->type, false));
    return slot.guard ? branch(slot.guard, write) : write;
  }

  Statement atomic(const Context& context) {
    Statement result = dice_.pick(context.atomics);
    result.target = values_.any_element(context.scope, result.number, dice_.percent(25));
    result.value = values_.value(context.scope, result.target->type, false);
    return result;
  }

  Statement call(const Context& context) {
    const int callee = dice_.between(0, int(program_.functions.size()) - 1);
    if (needs_convergence_[callee] && !context.convergent) return update(context);
    Statement result{.kind = Kind::call, .target = new_local("r", u64), .number = callee};
    for (int parameter : program_.functions[callee].parameters)
      result.arguments.push_back(values_.value(context.scope, program_.variables[parameter].type, false, 1));
    return block({result, mix_into(sum_, result.target)});
  }

  Statement jump(const Context& context) {
    Statement exit = dice_.pick(context.jumps);
    if (exit.kind == Kind::return_value) exit = finish(context.scope);
    const bool uniform = context.convergent || dice_.percent(15);
    const Expr condition = values_.condition(context.scope, uniform);
    return branch(condition, dice_.percent(50) ? exit : block({update(context), exit}));
  }

  Statement if_else(const Context& context, bool uniform) {
    const Context inner = context.nested(uniform);
    const Expr condition = values_.condition(context.scope, uniform);
    const Statement yes = statements(inner, 3);
    return branch(condition, yes, dice_.percent(50) ? statements(inner, 3) : Statement{});
  }

  Statement choice(const Context& context, bool uniform) {
    Context inner = context.nested(uniform);
    inner.allow(Kind::break_out);
    const int cases = dice_.between(2, 5);
    Statement result = numbered(Kind::choice, dice_.pick({1, 1, 2, 100}));
    const Expr selector = apply(Op::remainder, values_.value(context.scope, u32, uniform, 1), cases + 1);
    result.value = apply(Op::multiply, selector, result.number);
    for (int i = 0; i < cases; ++i) {
      result.children.push_back(statements(inner, 1));
      if (dice_.percent(70)) result.children.back().children.push_back({Kind::break_out});
    }
    return result;
  }

  // Statements that a forward goto may leave, from any depth.
  Statement skippable(const Context& context, bool uniform) {
    Context inner = context.nested(uniform);
    const int label = ++labels_;
    inner.jumps.insert(inner.jumps.end(), 2, numbered(Kind::go_to, label));
    return block({statements(inner, 2), jump(inner), statements(inner, 2), numbered(Kind::label, label)});
  }

  Statement loop(const Context& context, bool uniform) {
    Context inner = context.nested(uniform);
    ++inner.loops;
    inner.allow(Kind::break_out);
    inner.allow(Kind::continue_loop);

    // Work-items may also leave a loop with uniform bounds at different times, by a jump.
    const bool uniform_bounds = uniform || dice_.percent(40);
    const Type type = values_.index_type();
    Expr start = constant(type, 0), step = constant(type, 1), limit;
    if (!uniform_bounds && dice_.percent(40)) {  // the work-items share out a range
      start = cast(type, dice_.percent(50) ? item_ : member_);
      step = values_.number(int(start->high + 1));
      limit = values_.number(dice_.between(1, int(4 * step->high)));
    } else {
      limit = dice_.percent(30)
                  ? values_.number(dice_.between(0, 5))
                  : apply(Op::remainder, values_.value(context.scope, u32, uniform_bounds, 1), 6);
    }
    const Expr counter =
        with(new_local("i", type), 0, std::max(start->high, limit->high) + step->high, inner.convergent);
    inner.scope.indices.insert(inner.scope.indices.end(), 2, counter);

    Statement result = block({assign(counter, start)});
    Statement body = statements(inner, 3);
    // Each further way in makes the loop irreducible.
    for (int entries = dice_.pick({0, 0, 0, 0, 1, 1, 2}); entries > 0; --entries) {
      const int label = ++labels_;
      result.children.push_back(
          branch(values_.condition(context.scope, uniform), numbered(Kind::go_to, label)));
      body = block({body, numbered(Kind::label, label), statements(inner, 2)});
    }
    result.children.push_back({.kind = dice_.percent(70) ? Kind::for_loop : Kind::do_loop,
                               .value = apply(Op::less, {counter, limit}),
                               .children = {body, assign(counter, apply(Op::add, {counter, step}))}});
    // The counter's last value differs between work-items even where each step was uniform.
    const Expr last = dice_.percent(50) ? counter : values_.element(common_.scope.arrays[0], counter);
    if (dice_.percent(60)) result.children.push_back(mix_into(sum_, last));
    return result;
  }

  Statement exchange(const Context& context) {
    const Expr own = dice_.pick(shared_);
    const int array = int(own->number);
    Context writer = context.nested(false);
    writer.may_call = false;
    std::erase(writer.scope.arrays, array);
    Statement write;
    if (own->type.bits == 32 && own->type.components == 1 && dice_.percent(40)) {
      writer.atomics = {atomic_on(array)};
      write = atomic(writer);
    } else {
      write = mix_into(own, values_.value(writer.scope, own->type, false));
      writer.scope.slots.insert(writer.scope.slots.end(), 3, {own});
    }
    Expr read = values_.any_element(context.scope, array, false);
    if (read->type == u32x4) read = make({Op::component, u32, dice_.between(0, 3), {read}});
    return block({{Kind::sync}, write, statements(writer, 2), {Kind::sync}, mix_into(sum_, read)});
  }

  // Returns a digest of the function's variables; the kernel stores it.
  Statement finish(const Scope& scope) {
    Expr digest = cast(u64, cursor_);
    auto absorb = [&](const Expr& part) { digest = apply(Op::add, {apply(Op::multiply, digest, 31), part}); };
    for (const Expr& value : scope.values)
      for (int i = 0; i < value->type.components; ++i)
        absorb(value->type == u32x4 ? make({Op::component, u32, i, {value}}) : value);
    if (!in_kernel_) return {.kind = Kind::return_value, .value = digest};
    return block({assign(result_, digest), {Kind::return_value}});
  }

  Context begin_function() {
    start_function();
    Context context = common_;
    context.allow(Kind::return_value);

    Scope inputs{.indices = common_.scope.indices, .arrays = {common_.scope.arrays[0]}};
    sum_ = define(new_local("sum", u64), item_);
    cursor_ = define(with(new_local("cursor", values_.index_type()), 0, 4095, false), item_);
    context.scope.values = {sum_};
    context.scope.indices.push_back(cursor_);
    for (int i = dice_.between(3, 5); i > 0; --i) {
      const Type type = values_.any_type();
      const bool uniform = i == 1;
      const Expr variable =
          with(new_local(uniform ? "u" : "v", type), type.lowest(), type.highest(), uniform);
      context.scope.values.push_back(define(variable, values_.value(inputs, type, uniform, 1)));
    }
    return context;
  }

  // First a part where the group may stay together, then one where each work-item may return alone.
  void end_function(Context context, int budget) {
    std::vector<Statement>& body = function_.body.children;
    needs_convergence_.push_back(context.convergent);
    for (budget_ = budget / 2; budget_ > 0;) body.push_back(statements(context, 1));
    context.convergent &= dice_.percent(40);
    for (budget_ = budget / 2; budget_ > 0;) body.push_back(statements(context, 1));
    body.push_back(finish(context.scope));
    program_.functions.push_back(function_);
  }

  void define_helper() {
    Context context = begin_function();
    for (int i = dice_.between(1, 3); i > 0; --i) {
      function_.parameters.push_back(int(program_.variables.size()));
      context.scope.values.push_back(declare(fmt::format("p{}", i), values_.any_type()));
    }
    function_.noinline = dice_.percent(50);
    context.convergent = dice_.percent(25);
    context.loops = 2;
    end_function(context, 6);
  }

  Statement fill(int array, const Expr& start, Wide step) {
    const auto size = Wide(program_.arrays[array].size);
    const Expr i = with(new_local("i", i32), 0, size + step, false);
    const Expr value = cast(u32, apply(Op::multiply, apply(Op::add, {i, item_}), 40503));
    return counted_loop(i, start, apply(Op::less, i, size), apply(Op::add, i, step),
                        assign(values_.element(array, i), value));
  }

  void define_kernel() {
    in_kernel_ = true;
    const Context context = begin_function();
    std::vector<Statement>& body = function_.body.children;
    for (int array : owned_) body.push_back(fill(array, constant(i32, 0), 1));
    for (const Expr& own : shared_) body.push_back(fill(int(own->number), member_, member_->high + 1));
    if (!shared_.empty()) body.push_back({Kind::sync});
    end_function(context, dice_.pick({6, 14, 24}));
  }

  int labels_ = 0;

  Context common_;            // what every function starts with
  std::vector<int> owned_;    // the private arrays
  std::vector<Expr> shared_;  // this work-item's slot in each local array
  int flags_ = 0;             // an output whose elements are only ever set to 1
  Expr result_;
  std::vector<bool> needs_convergence_;  // of each function

  bool in_kernel_ = false;
  int budget_ = 0;  // how many more statements may have others inside
  Expr sum_;
  Expr cursor_;  // an index that changes under any control flow
};

}  // namespace

Program generate(uint32_t seed) { return Generator(seed).program(); }

}  // namespace random_kernel
