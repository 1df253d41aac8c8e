#include "devices/cpu/codegen/generate.h"

#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/builtins/builtins.h"
#include "compiler/front/lifter/snapshot.h"
#include "compiler/passes/passes.h"
#include "compiler/support.h"
#include "compiler/wave/polling.h"
#include "core/base/serialize.h"
#include "devices/cpu/codegen/emit/serial.h"
#include "devices/cpu/codegen/emit/vectorize.h"
#include "devices/cpu/codegen/prepare/prepare.h"
#include "devices/cpu/codegen/x86/machine.h"
#include "devices/cpu/codegen/x86/reciprocal_root.h"
#include "devices/cpu/codegen/x86/widen_masks.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// The worker restores the thread's modes when the dispatch ends.
void flush_denormals(Function& entry) {
  constexpr uint32_t flushing_modes = 0x9fc0;  // the default, with flush-to-zero and denormals-are-zero
  IRBuilder<> builder(&entry.front().front());
  Value* modes = builder.CreateAlloca(builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(flushing_modes), modes);
  builder.CreateIntrinsic(Intrinsic::x86_sse_ldmxcsr, {modes});
}

bool computes_with_doubles(Instruction& instruction) {
  auto is_double = [](const Value* it) { return it->getType()->getScalarType()->isDoubleTy(); };
  return !isa<LoadInst, StoreInst>(instruction) &&
         (is_double(&instruction) || any_of(instruction.operand_values(), is_double));
}

LaunchFacts facts_of(Variant variant, const LaunchConstants& constants) {
  const auto& [x, y, z] = constants.group;
  return {.single_row = variant.single_row,
          .arguments_apart = variant.arguments_apart,
          .max_items = variant.size == Variant::Size::small ? small_group_size : uint32_t{x} * y * z};
}

}  // namespace

Result<Blob> generate(KernelIr& kernel, const KernelRequest& request) {
  Module& module = *kernel.module;
  Machine machine = TRY(Machine::create(request.code_target));
  Variant variant = Variant::decode(request.variant);
  LaunchConstants constants = request.constants;
  if (variant.size == Variant::Size::one || variant.size == Variant::Size::many_ones)
    constants.group = {1, 1, 1};
  const LaunchFacts facts = facts_of(variant, constants);
  const bool flushes_floats = kernel.kernel->getDenormalMode(APFloat::IEEEsingle()).outputsAreZero();
  const bool flushes_doubles = kernel.kernel->getDenormalMode(APFloat::IEEEdouble()).outputsAreZero();

  call_host_directly(module);
  drop_hardware_hints(module);
  lower_lane_operations(module, kernel.info.wave_size);
  if (variant.single_row) assume_single_row(module);
  if (variant.size_unit == kernel.info.wave_size) assume_full_waves(module);
  if (machine.simd.has_mask_registers) for_each_function(module, estimate_reciprocal_roots);
  TRY(expand_builtins(module));
  if (request.checked) keep_accesses_in_place(module);
  inline_calls(module);
  assume_group(kernel, constants);
  CheckPlan checks = request.checked ? add_checks(kernel) : CheckPlan();
  optimize(module);
  TRY(expand_builtins(module));
  TRY(check(kernel, "optimized"));

  assume_row_unit(kernel, variant.row_unit);
  lower_arguments(kernel);
  for_each_function(module, [&](Function& function) { fix_contraction(function, machine.simd.has_fma); });
  for_each_function(module, saturate_conversions);
  if (assume_arguments(kernel, constants)) {
    optimize(module);
    TRY(expand_builtins(module));
  }
  // The processor has one mode for both widths.
  const bool flushes = flushes_doubles || (flushes_floats && !any_instruction(module, computes_with_doubles));
  if (flushes_floats && !flushes) for_each_function(module, flush_float_denormals);
  // One recovered branch often shows the next.
  for (unsigned round = 0; kernel.whole_waves && !request.checked && round < 2; ++round) {
    drop_needless_wave_barriers(kernel, facts);
    const bool has_recovered = recover_branches(*kernel.kernel);
    if (!hoist_wait_counts(*kernel.kernel) && !has_recovered) break;
    optimize(module);
    TRY(expand_builtins(module));
  }
  for_each_function(module, drop_optimizer_hints);
  for_each_function(module, expand_copies);
  lifter::translate_addresses(module);
  make_reducible(module);
  for_each_function(module, recompute_agreeing_phis);
  for_each_function(module, mark_polling);

  const bool posts_host_calls = interrupts_host(module);
  const Promise promise(kernel, facts);
  // The checker follows one group at a time, in the kernel's own waves.
  if (request.checked) {
    variant.size = Variant::Size::any;
    variant.padded_lanes = 0;
  }
  const bool packs = variant.size == Variant::Size::many_ones && promise.may_regroup();
  const Dim3<uint16_t> group = request.checked || packs ? Dim3<uint16_t>{} : constants.group;
  if (packs) pack_groups(module);
  LaneLayout layout = choose_layout(kernel, promise, variant, group, machine.simd);
  layout.sweeps &= !request.checked && !packs;
  layout.speculates &= !request.checked;
  if (!request.checked) copy_loops_for_full_waves(kernel, layout);
  for_each_function(module, [&](Function& function) { interleave_private_arrays(function, layout.lanes); });
  scalarize(module);
  TRY(lower_state(kernel, promise.polls, layout.sweeps));
  TRY(check(kernel, "lane"));

  TRY(vectorize(kernel, layout, *machine.target));
  if (flushes) flush_denormals(*module.getFunction(entry_name));
  machine.adopt(module);
  TRY(check(kernel, "wave"));
  run_passes(module,
             "function(mem2reg),always-inline,globaldce,ipsccp,deadargelim,"
             "function(simplifycfg,early-cse,combine-vectors,simplifycfg,loop-mssa(licm),early-cse)",
             machine.target.get());
  if (layout.lanes == 1 && !request.checked) vectorize_within_item(module, *machine.target);
  for (Function& function : module) widen_masks(function, machine.simd);
  run_passes(module, "function(adce)", machine.target.get());
  TRY(check(kernel, "final"));

  std::vector<Blob> objects = TRY(machine.compile(module));
  for (auto [index, object] : enumerate(objects))
    dump(kernel.info, index ? "cold.o" : "o", [&](raw_ostream& file) { file << text_of(object); });
  KernelCode code = TRY(link(objects));
  code.lanes = layout.lanes;
  code.has_barrier = promise.has_barrier;
  code.reach = packs ? Reach::pack : layout.sweeps ? Reach::sweep : Reach::group;
  code.swaps_axes = layout.swaps_axes;
  code.pads_rows = layout.pads_rows;
  code.takes_turns = layout.takes_turns;
  code.polls = promise.polls;
  code.posts_host_calls = posts_host_calls;
  // Waves that wait for each other through memory need no barrier.
  if (promise.polls) checks.cell_bytes = 0;
  code.checks = std::move(checks);
  return to_bytes(code);
}

}  // namespace tercel::cpu
