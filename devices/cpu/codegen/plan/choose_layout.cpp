#include <llvm/Transforms/Utils/LoopUtils.h>

#include <numeric>

#include "compiler/passes/passes.h"
#include "compiler/support.h"
#include "devices/cpu/codegen/plan/survey.h"
#include "devices/cpu/codegen/prepare/prepare.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// Past this many, scalar work for each row costs more than the gathers that it saves.
constexpr unsigned max_rows = 8, min_row_lanes = 4;
// In instructions. Wider code takes longer to compile.
constexpr unsigned max_widened_size = 1000;

// What is known of the groups that the code will run.
struct Groups {
  Variant variant;
  Dim3<uint16_t> shape;  // zeros if they differ
  bool pads_rows = false;

  unsigned size() const { return shape[0] * shape[1] * shape[2]; }
  unsigned row_unit() const { return size() ? std::gcd(shape[0], max_lanes) : variant.row_unit; }
  unsigned size_unit() const { return size() ? std::gcd(size(), max_lanes) : variant.size_unit; }
};

LaneLayout layout_of(unsigned lanes, const Groups& groups, Simd simd) {
  const bool single_row = groups.variant.single_row;
  if (lanes == 1)
    return {.simd = {.lanes = 1}, .lanes = 1, .row_lanes = 1, .single_row = single_row, .full = true};
  if (groups.pads_rows) return {.simd = simd, .lanes = lanes, .row_lanes = lanes, .pads_rows = true};
  unsigned row_lanes = single_row ? lanes : std::min(lanes, groups.row_unit());
  bool irregular = row_lanes * max_rows < lanes || row_lanes < min_row_lanes;
  return {.simd = simd,
          .lanes = lanes,
          .row_lanes = irregular ? lanes : row_lanes,
          .irregular = irregular,
          .single_row = single_row,
          .is_tile = !irregular && groups.shape[0] == row_lanes && groups.shape[1] % (lanes / row_lanes) == 0,
          .full = groups.size_unit() % lanes == 0};
}

// Puts lanes along y, in the kernel and in `groups`, if that is the way in which its memory runs.
bool try_swapping_axes(KernelIr& kernel, unsigned lanes, Groups& groups, Simd simd) {
  if (groups.shape[1] % min_row_lanes || !groups.size()) return false;
  auto scattering = [&] { return Survey(*kernel.kernel, layout_of(lanes, groups, simd)).scattering(); };
  auto swap = [&] {
    swap_axes(*kernel.module);
    std::swap(groups.shape[0], groups.shape[1]);
  };
  const double along_x = scattering();
  if (along_x == 0) return false;
  swap();
  if (scattering() < along_x / 2) return true;
  swap();
  return false;
}

// Whether rows of an awkward width should have waves of their own, which leaves lanes idle but keeps strides.
bool gains_by_padding(KernelIr& kernel, unsigned lanes, const Groups& groups, Simd simd) {
  if (!groups.variant.padded_lanes || kernel.whole_waves || !simd.has_gather) return false;
  LaneLayout layout{.simd = simd, .lanes = lanes, .row_lanes = lanes};
  const double padded = Survey(*kernel.kernel, layout).wide_cost();
  layout.irregular = true;
  return 1.5 * padded < Survey(*kernel.kernel, layout).wide_cost();
}

unsigned register_count(Simd simd) { return simd.has_mask_registers ? 32 : 16; }

// `lanes`, or fewer if the kernel gains by narrower waves.
unsigned narrow(unsigned lanes, KernelIr& kernel, const Survey& survey, const Promise& promise,
                const Groups& groups, Simd simd) {
  if (groups.size() == 1) return 1;
  if (groups.variant.size == Variant::Size::small) lanes = std::min(lanes, small_group_size);
  if (promise.narrowest() > 1) return lanes;
  const unsigned pressure = survey.register_pressure();
  if (promise.may_regroup()) {
    if (survey.prefers_scalar()) return 1;
    if (any_instruction(*kernel.module, moves_long_vector) || pressure > register_count(simd) ||
        survey.mostly_walks())
      return simd.lanes;
    return lanes;
  }
  if (!groups.size()) return lanes;
  // Narrower waves cost more switches at each barrier, and each needs a stack.
  while (lanes > simd.lanes && pressure * lanes / simd.lanes > register_count(simd) &&
         groups.size() <= (stack_count - 1) * (lanes / 2))
    lanes /= 2;
  return lanes;
}

bool suits_four_registers(KernelIr& kernel, const Survey& survey, const Groups& groups, Simd simd) {
  const LaneLayout wide = layout_of(4 * simd.lanes, groups, simd);
  return wide.full && !wide.irregular && wide.rows() <= max_rows / 2 &&
         kernel.module->getInstructionCount() <= max_widened_size &&
         2 * survey.register_pressure() <= register_count(simd) && !survey.divides_indices();
}

void unroll(Function& function, ArrayRef<std::pair<Loop*, unsigned>> loops) {
  for (auto [loop, count] : loops) {
    for (BasicBlock* block : loop->blocks())
      block->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
    addStringMetadataToLoop(loop, "llvm.loop.unroll.count", count);
  }
  if (loops.empty()) return;
  // A loop gets a remainder only if its latch has the exit, and the schedule has split that off.
  run_passes(function,
             "simplifycfg,loop-unroll<O1;no-partial;no-peeling;no-runtime;no-upperbound>,simplifycfg");
  drop_optimizer_hints(function);
}

}  // namespace

LaneLayout choose_layout(KernelIr& kernel, const Promise& promise, Variant variant, Dim3<uint16_t> group,
                         Simd simd) {
  Groups groups{variant, group};
  // Two registers for each value hide latency and halve the scalar work, if they do not spill.
  unsigned usual = promise.may_regroup() ? 2 * simd.lanes : kernel.info.wave_size;
  const bool swaps_axes = promise.may_regroup() && try_swapping_axes(kernel, usual, groups, simd);
  groups.pads_rows = promise.may_regroup() && !swaps_axes && gains_by_padding(kernel, usual, groups, simd);
  if (groups.pads_rows) usual = std::min<unsigned>(usual, variant.padded_lanes);
  const Survey survey(*kernel.kernel, layout_of(usual, groups, simd));
  unsigned lanes = std::max(narrow(usual, kernel, survey, promise, groups, simd), promise.narrowest());
  if (lanes == usual && usual < 4 * simd.lanes && promise.may_widen() &&
      suits_four_registers(kernel, survey, groups, simd))
    lanes = 4 * simd.lanes;
  LaneLayout layout = layout_of(lanes, groups, simd);
  layout.swaps_axes = swaps_axes;
  const bool runs_through = promise.may_reorder() && !promise.has_barrier;
  layout.sweeps = runs_through && !promise.has_group_memory && survey.streams();
  layout.speculates = lanes > 1 && runs_through && survey.gains_by_speculating();
  if (lanes == 1) return layout;
  const auto walks = survey.loops_to_unroll();
  if (promise.may_reorder() && !layout.pads_rows)
    for (const StrideLoop& loop : survey.stride_loops()) {
      take_turns(loop);
      layout.takes_turns = true;
    }
  unroll(*kernel.kernel, walks);
  return layout;
}

}  // namespace tercel::cpu
