// The reference. The tree is laid out as a list of steps, so that a work-item can stop at a barrier.
#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <random>
#include <stdexcept>

#include "test/kernels/random/program.h"

namespace random_kernel {
namespace {

void require(bool promise, const char* what) {
  if (!promise) throw std::logic_error(std::string("the generator made a program with ") + what);
}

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

// Goes to `label` if `condition` is null or false; or, with no label, runs a statement that has no children.
struct Step {
  const Statement* statement = nullptr;
  Expr condition;
  int label = 0;
};

// The program's labels are positive, and the ones made here are negative.
class Layout {
 public:
  explicit Layout(const Program& program) {
    for (const Function& function : program.functions) {
      entries.push_back(steps.size());
      add(function.body, 0, 0);
    }
  }

  std::vector<Step> steps;
  std::vector<size_t> entries;
  std::map<int, size_t> labels;

 private:
  int new_label() { return --last_label_; }
  void place(int label) { labels[label] = steps.size(); }
  void jump(int label, const Expr& unless = nullptr) { steps.push_back({nullptr, unless, label}); }

  void add(const Statement& s, int on_break, int on_continue) {
    switch (s.kind) {
    case Kind::block:
    case Kind::optional:
      for (const Statement& child : s.children) add(child, on_break, on_continue);
      return;
    case Kind::branch: {
      const int otherwise = new_label(), end = new_label();
      jump(otherwise, s.value);
      add(s.children[0], on_break, on_continue);
      jump(end);
      place(otherwise);
      add(s.children[1], on_break, on_continue);
      return place(end);
    }
    case Kind::for_loop:
    case Kind::do_loop: {
      const int top = new_label(), next = new_label(), end = new_label();
      if (s.kind == Kind::for_loop) jump(end, s.value);
      place(top);
      add(s.children[0], end, next);
      place(next);
      add(s.children[1], 0, 0);
      jump(end, s.value);
      jump(top);
      return place(end);
    }
    case Kind::choice: {
      const int end = new_label();
      std::vector<int> cases(s.children.size());
      for (int& label : cases) label = new_label();
      for (size_t i = 0; i + 1 < cases.size(); ++i)
        jump(cases[i], apply(Op::not_equal, s.value, i * s.number));
      jump(cases.back());
      for (size_t i = 0; i < cases.size(); ++i) {
        place(cases[i]);
        add(s.children[i], end, on_continue);
      }
      return place(end);
    }
    case Kind::break_out: return jump(on_break);
    case Kind::continue_loop: return jump(on_continue);
    case Kind::go_to: return jump(s.number);
    case Kind::label: return place(s.number);
    default: steps.push_back({&s});
    }
  }

  int last_label_ = 0;
};

class WorkItem {
 public:
  // `shared` has the global arrays and the group's local ones.
  WorkItem(const Program& program, const Layout& layout, Memory& shared, Size3 group, Size3 local)
      : program_(program),
        layout_(layout),
        shared_(shared),
        group_(group),
        local_(local),
        own_(program.arrays.size()),
        variables_(program.variables.size()),
        next_(layout.entries.back()) {
    for (size_t i = 0; i < own_.size(); ++i)
      if (program.arrays[i].space == Space::private_memory) own_[i].resize(program.arrays[i].bytes());
  }

  // Returns the barrier that it stopped at, or null at the kernel's end.
  const Statement* run() {
    while (true) {
      const Step& step = layout_.steps[next_++];
      if (!step.statement) {
        if (!step.condition || !evaluate(step.condition)) next_ = layout_.labels.at(step.label);
        continue;
      }
      const Statement& s = *step.statement;
      if (s.kind == Kind::barrier) return &s;
      if (s.kind == Kind::return_value && callers_.empty()) return nullptr;
      execute(s);
    }
  }

 private:
  using Value = std::array<Wide, 4>;

  void execute(const Statement& s) {
    switch (s.kind) {
    case Kind::atomic:
      return write(*s.target, {compute(s.op, s.target->type, evaluate(s.target), evaluate(s.value))});
    case Kind::call:
      for (size_t i = 0; i < s.arguments.size(); ++i)
        variables_[program_.functions[s.number].parameters[i]] = evaluate_all(s.arguments[i]);
      callers_.push_back(next_);
      next_ = layout_.entries[s.number];
      return;
    case Kind::return_value:
      next_ = callers_.back();
      callers_.pop_back();
      return write(*layout_.steps[next_ - 1].statement->target, evaluate_all(s.value));
    default: return write(*s.target, evaluate_all(s.value));
    }
  }

  uint8_t* address(const Node& element, int component) {
    const Array& array = program_.arrays[element.number];
    const Wide index = evaluate(element.operands[0]);
    require(index >= 0 && index < Wide(array.size), "an index outside its array");
    Memory& memory = array.space == Space::private_memory ? own_ : shared_;
    return &memory[element.number][(index * array.type.components + component) * (array.type.bits / 8)];
  }

  void write(const Node& target, Value value) {
    for (Wide& part : value) part = target.type.wrap(part);
    if (target.op == Op::variable) {
      variables_[target.number] = value;
      return;
    }
    uint8_t* start = address(target, 0);
    const int size = target.type.bits / 8;
    for (int i = 0; i < target.type.components; ++i) std::memcpy(start + i * size, &value[i], size);
  }

  Value evaluate_all(const Expr& node) {
    Value value{};
    for (int i = 0; i < node->type.components; ++i) value[i] = evaluate(node, i);
    return value;
  }

  Wide evaluate(const Expr& node, int component = 0) {
    const Wide value = node->type.wrap(unwrapped(*node, node->type.components > 1 ? component : 0));
    require(value >= node->low && value <= node->high, "a value outside its bounds");
    return value;
  }

  Wide unwrapped(const Node& node, int component) {
    const Launch& launch = program_.launch;
    const auto n = size_t(node.number);
    auto operand = [&](size_t i) { return evaluate(node.operands[i], component); };
    switch (node.op) {
    case Op::constant: return node.number;
    case Op::variable: return variables_[n][component];
    case Op::argument: return program_.arguments[n];
    case Op::global_id: return launch.offset[n] + group_[n] * launch.group[n] + local_[n];
    case Op::local_id: return local_[n];
    case Op::group_id: return group_[n];
    case Op::global_size: return launch.grid()[n];
    case Op::local_size: return launch.group[n];
    case Op::num_groups: return launch.groups[n];
    case Op::global_offset: return launch.offset[n];
    case Op::element: {
      uint64_t bits = 0;
      std::memcpy(&bits, address(node, component), node.type.bits / 8);
      return bits;
    }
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

  const Program& program_;
  const Layout& layout_;
  Memory& shared_;
  Size3 group_, local_;
  Memory own_;
  std::vector<Value> variables_;
  std::vector<size_t> callers_;
  size_t next_;
};

Size3 position(size_t index, const Size3& size) {
  return {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}

}  // namespace

Memory initial_memory(const Program& program) {
  Memory memory;
  std::mt19937 random(program.arrays.size());
  for (const Array& array : program.arrays) {
    auto& bytes = memory.emplace_back(array.is_global() ? array.bytes() : 0);
    for (uint8_t& byte : bytes) byte = random();
  }
  return memory;
}

Memory interpret(const Program& program, Memory memory) {
  const Launch& launch = program.launch;
  const Layout layout(program);
  for (size_t i = 0; i < memory.size(); ++i) memory[i].resize(program.arrays[i].bytes());

  for (size_t group = 0; group < launch.group_count(); ++group) {
    std::vector<WorkItem> items;
    items.reserve(launch.group_size());
    for (size_t i = 0; i < launch.group_size(); ++i)
      items.emplace_back(program, layout, memory, position(group, launch.groups), position(i, launch.group));
    const Statement* barrier = nullptr;
    do {
      barrier = items[0].run();
      for (size_t i = 1; i < items.size(); ++i) require(items[i].run() == barrier, "a divergent barrier");
    } while (barrier);
  }

  for (size_t i = 0; i < memory.size(); ++i)
    if (!program.arrays[i].is_global()) memory[i].clear();
  return memory;
}

}  // namespace random_kernel
