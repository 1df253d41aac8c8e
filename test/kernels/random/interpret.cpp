// The reference. The tree is laid out as a list of steps, and a wave always runs the first step at which it
// has lanes. So lanes that part at a branch or leave a loop meet again where it ends.
#include <algorithm>
#include <random>

#include "test/kernels/random/work_item.h"

namespace random_kernel {
namespace {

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

constexpr size_t finished = SIZE_MAX;

struct Lane {
  WorkItem item;
  size_t member;
  size_t next;  // a step, or `finished`
  std::vector<size_t> callers;
};

class Wave {
 public:
  Wave(const Group& group, const Layout& layout, size_t first, size_t end) : group_(group), layout_(layout) {
    for (size_t member = first; member < end; ++member)
      lanes_.push_back({WorkItem(group, member), member, layout.entries.back()});
  }

  // Returns the group's barrier that it stopped at, and adds its lanes to `arrived`; or null at the end.
  const Statement* run(Members& arrived) {
    while (true) {
      size_t first = finished;
      for (const Lane& lane : lanes_) first = std::min(first, lane.next);
      if (first == finished) return nullptr;

      std::vector<Lane*> active;
      Members members;
      for (Lane& lane : lanes_) {
        if (lane.next != first) continue;
        active.push_back(&lane);
        members.set(lane.member);
        ++lane.next;
      }
      const Step& step = layout_.steps[first];
      const Statement* s = step.statement;
      const bool syncs = s && s->kind == Kind::sync;
      group_.races.begin_step(members, syncs);
      if (!syncs) {
        execute(step, active);
      } else if (s->sync == Sync::whole_barrier || s->sync == Sync::barrier) {
        arrived |= members;
        return s;
      }
    }
  }

 private:
  void execute(const Step& step, const std::vector<Lane*>& active) {
    const Statement* s = step.statement;
    if (s && s->kind == Kind::assign) return assign(*s, active);
    for (Lane* lane : active) {
      if (s)
        execute(*s, *lane);
      else if (!step.condition || !lane->item.evaluate(step.condition))
        lane->next = layout_.labels.at(step.label);
    }
  }

  // Every lane reads before any writes.
  static void assign(const Statement& s, const std::vector<Lane*>& active) {
    std::vector<WorkItem::Value> values;
    values.reserve(active.size());
    for (Lane* lane : active) values.push_back(lane->item.evaluate_all(s.value));
    for (size_t i = 0; i < active.size(); ++i) active[i]->item.write(*s.target, values[i]);
  }

  void execute(const Statement& s, Lane& lane) {
    WorkItem& item = lane.item;
    if (s.kind == Kind::atomic) {
      item.update_atomically(s);
    } else if (s.kind == Kind::call) {
      for (size_t i = 0; i < s.arguments.size(); ++i)
        item.set(group_.program.functions[s.number].parameters[i], item.evaluate_all(s.arguments[i]));
      lane.callers.push_back(lane.next);
      lane.next = layout_.entries[s.number];
    } else if (lane.callers.empty()) {  // what is left is a return
      lane.next = finished;
    } else {
      lane.next = lane.callers.back();
      lane.callers.pop_back();
      item.write(*layout_.steps[lane.next - 1].statement->target, item.evaluate_all(s.value));
    }
  }

  const Group& group_;
  const Layout& layout_;
  std::vector<Lane> lanes_;
};

void run_group(const Group& group, const Layout& layout) {
  const size_t size = group.shape[0] * group.shape[1] * group.shape[2], wave_size = group.program.wave_size;
  std::vector<Wave> waves;
  for (size_t first = 0; first < size; first += wave_size)
    waves.emplace_back(group, layout, first, std::min(first + wave_size, size));

  group.races.begin_group();
  while (true) {
    Members arrived;
    const Statement* barrier = waves[0].run(arrived);
    for (size_t i = 1; i < waves.size(); ++i)
      require(waves[i].run(arrived) == barrier, "a barrier that a wave misses");
    if (!barrier) return;
    require(barrier->sync == Sync::barrier || arrived.count() == size, "a barrier that a work-item misses");
    group.races.begin_step(arrived, /*syncs=*/true);
  }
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

  for (const Placement& placement : program.placements) {
    Races races;
    for (size_t index = 0; index < launch.group_count(); ++index) {
      Group group{program, placement, memory, races, position(index, launch.groups), launch.group};
      for (size_t d = 0; d < 3; ++d)
        if (group.id[d] + 1 == launch.groups[d]) group.shape[d] -= launch.missing[d];
      run_group(group, layout);
    }
  }

  for (size_t i = 0; i < memory.size(); ++i)
    if (!program.arrays[i].is_global()) memory[i].clear();
  return memory;
}

}  // namespace random_kernel
