#include "compiler/wave/promise.h"

#include <bit>

#include "compiler/passes/passes.h"
#include "compiler/support.h"
#include "compiler/wave/meetings.h"

namespace tercel {
namespace {

using namespace llvm;

bool tells_lanes_apart(Instruction& instruction) {
  if (calls(instruction, lane_id_function)) return true;
  auto* call = dyn_cast<CallInst>(&instruction);
  const Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->isDeclaration() && callee->isConvergent() && !is_barrier(*call) &&
         !is_wave_barrier(*call);
}

// Whether lanes that still have work to do can be left out of a barrier. Those that have ended do not count.
bool may_split_barrier(const Schedule& schedule) {
  return any_of(schedule.steps(), [&](const Schedule::Step& step) {
    return any_of(*step.block, is_barrier) &&
           any_of(step.waiting, [&](unsigned other) { return !only_returns(schedule.steps()[other].block); });
  });
}

}  // namespace

Promise::Promise(KernelIr& kernel, const LaunchFacts& facts)
    : has_group_memory(uses_group_memory(*kernel.module)) {
  for_each_function(*kernel.module, [&](Function& function) {
    const bool waits_at_barrier = any_of(instructions(function), is_barrier);
    has_barrier |= waits_at_barrier;
    polls |= any_of(instructions(function), is_sleep);
    counts_lanes |= any_of(instructions(function), tells_lanes_apart);

    // Shapes take long to find, and few kernels need them.
    std::optional<Shapes> found;
    auto shapes = [&]() -> const Shapes& {
      return found ? *found : found.emplace(group_shapes(function, facts));
    };
    meetings.append(find_meetings(kernel, function, facts, shapes));
    if (waits_at_barrier)
      splits_barrier |= &function != kernel.kernel || may_split_barrier(shapes().schedule());
  });

  const unsigned wave_size = kernel.info.wave_size;
  if (counts_lanes || polls)
    narrowest_ = wave_size;
  else if (splits_barrier || !meetings.empty())
    narrowest_ = facts.max_items ? std::min(std::bit_ceil(facts.max_items), wave_size) : wave_size;
}

void drop_needless_wave_barriers(KernelIr& kernel, const LaunchFacts& facts) {
  Function& function = *kernel.kernel;
  if (none_of(instructions(function), is_wave_barrier) || !find_meetings(kernel, function, facts).empty())
    return;
  for (CallInst* call : all<CallInst>(function))
    if (is_wave_barrier(*call)) call->eraseFromParent();
}

}  // namespace tercel
