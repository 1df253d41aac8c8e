#include "test/kernels/random/builder.h"

#include <fmt/core.h>

namespace random_kernel {

Statement block(std::vector<Statement> children) { return {.children = std::move(children)}; }
Statement optional(Statement statement) {
  return {.kind = Kind::optional, .children = {std::move(statement)}};
}
Statement assign(const Expr& target, const Expr& value) {
  return {Kind::assign, target, cast(target->type, value)};
}
Statement numbered(Kind kind, int number) { return {.kind = kind, .number = number}; }

Statement branch(const Expr& condition, Statement yes, Statement no) {
  return {.kind = Kind::branch, .value = condition, .children = {std::move(yes), std::move(no)}};
}

Statement counted_loop(const Expr& counter, const Expr& start, const Expr& condition, const Expr& next,
                       Statement body, bool rolled) {
  return block({assign(counter, start),
                {.kind = Kind::for_loop,
                 .value = condition,
                 .children = {std::move(body), assign(counter, next)},
                 .rolled = rolled}});
}

Expr with(const Expr& variable, Wide low, Wide high, bool uniform) {
  return make({Op::variable, variable->type, variable->number, {}, low, high, uniform});
}

Expr Builder::declare(const std::string& name, Type type) {
  program_.variables.push_back({name, type});
  Node node{Op::variable, type, program_.variables.size() - 1};
  node.uniform = false;
  return make(node);
}

Expr Builder::new_local(const char* prefix, Type type) {
  function_.locals.push_back(int(program_.variables.size()));
  return declare(fmt::format("{}{}", prefix, program_.variables.size()), type);
}

int Builder::new_array(Space space, Type type, Wide size) {
  program_.arrays.push_back({space, type, size_t(size)});
  return int(program_.arrays.size() - 1);
}

Expr Builder::declare_id(const char* name, Op id, Op size) {
  const Type type = values_.index_type();
  Expr flat;
  for (unsigned d = program_.launch.dimensions; d-- > 0;) {
    Expr part = values_.query(id, d);
    if (part->low > 0) part = apply(Op::subtract, {part, values_.query(Op::global_offset, d)});
    part = cast(type, part);
    flat = flat ? apply(Op::add, {apply(Op::multiply, {flat, values_.query(size, d)}), part}) : part;
  }
  const Expr variable = with(declare(name, type), flat->low, flat->high, flat->uniform);
  ids_.push_back(assign(variable, flat));
  return variable;
}

std::vector<Expr> Builder::declare_ids() {
  item_ = declare_id("item", Op::global_id, Op::global_size);
  member_ = declare_id("member", Op::local_id, Op::local_size);
  return {item_, member_, declare_id("group", Op::group_id, Op::num_groups)};
}

void Builder::start_function() {
  function_ = {.body = block(ids_)};
  for (const Statement& id : ids_) function_.locals.push_back(int(id.target->number));
}

Expr Builder::define(const Expr& variable, const Expr& value) {
  function_.body.children.push_back(assign(variable, value));
  return variable;
}

Statement Builder::mix_into(const Expr& target, const Expr& value) {
  if (dice_.percent(15)) return assign(target, value);
  return assign(target, apply(dice_.pick({Op::add, Op::bit_xor}), {apply(Op::multiply, target, 3), value}));
}

}  // namespace random_kernel
