#include "devices/cpu/codegen/generate.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/builtins/builtins.h"
#include "compiler/passes/passes.h"
#include "compiler/support.h"
#include "core/serialize.h"
#include "devices/cpu/codegen/machine.h"
#include "devices/cpu/codegen/prepare.h"
#include "devices/cpu/codegen/vectorize.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// Past this many, scalar work for each row costs more than the gathers that it saves.
constexpr unsigned max_rows = 8;

// How the kernel's work-items affect each other.
struct Cooperation {
  bool has_barrier = false;
  bool polls = false;
  bool sees_waves = false;  // can tell which work-items run in lockstep
};

Cooperation find_cooperation(Module& module) {
  Cooperation found;
  for (Function& function : module)
    for (Instruction& instruction : instructions(function)) {
      auto* call = dyn_cast<CallInst>(&instruction);
      Intrinsic::ID id = intrinsic_of(instruction);
      found.has_barrier |= id == Intrinsic::amdgcn_s_barrier;
      found.polls |= id == Intrinsic::amdgcn_s_sleep;
      found.sees_waves |= (id != Intrinsic::not_intrinsic && call->isConvergent()) ||
                          calls(instruction, lane_id_function) ||
                          any_of(instruction.operand_values(), [](Value* operand) {
                            return operand->getType()->isPointerTy() &&
                                   operand->getType()->getPointerAddressSpace() == local_as;
                          });
    }
  for (GlobalVariable& variable : module.globals()) {
    variable.removeDeadConstantUsers();
    found.sees_waves |= variable.getAddressSpace() == local_as && !variable.use_empty();
  }
  found.sees_waves |= found.has_barrier || found.polls;
  return found;
}

// Such as a float8, which takes a register for each element.
bool has_long_vectors(Module& module) {
  return any_of(module, [](Function& function) {
    return any_of(instructions(function), [](Instruction& instruction) {
      auto* type = isa<LoadInst, StoreInst>(instruction)
                       ? dyn_cast<FixedVectorType>(getLoadStoreType(&instruction))
                       : nullptr;
      return type && type->getNumElements() >= 8;
    });
  });
}

LaneLayout choose_layout(const KernelInfo& kernel, Cooperation cooperation, bool long_vectors,
                         Variant variant, Simd simd) {
  // Two registers for each value hide latency and halve the scalar work, without spilling much.
  unsigned lanes = cooperation.sees_waves ? kernel.wave_size : 2 * simd.lanes;
  if (!cooperation.sees_waves && (variant.row_unit == simd.lanes || long_vectors)) lanes = simd.lanes;
  unsigned row_lanes = variant.single_row ? lanes : std::min<unsigned>(lanes, variant.row_unit);
  bool irregular = row_lanes * max_rows < lanes || row_lanes == 1;
  return {.simd = simd,
          .lanes = lanes,
          .row_lanes = irregular ? lanes : row_lanes,
          .irregular = irregular,
          .single_row = variant.single_row,
          .full = variant.size_unit % lanes == 0};
}

// The worker restores the thread's modes when the dispatch ends.
void flush_denormals(Function& entry) {
  constexpr uint32_t flushing_modes = 0x9fc0;  // the default, with flush-to-zero and denormals-are-zero
  IRBuilder<> builder(&entry.front().front());
  Value* modes = builder.CreateAlloca(builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(flushing_modes), modes);
  builder.CreateIntrinsic(Intrinsic::x86_sse_ldmxcsr, {modes});
}

}  // namespace

Result<Blob> generate(KernelIr& kernel, const KernelRequest& request) {
  Module& module = *kernel.module;
  Machine machine = TRY(Machine::create(request.code_target));
  Variant variant = Variant::decode(request.variant);
  // The processor has one mode for both widths, so it is set only if doubles may be flushed too.
  bool flushes = kernel.kernel->getDenormalMode(APFloat::IEEEdouble()).outputsAreZero();

  call_host_directly(module);
  drop_hardware_hints(module);
  lower_lane_operations(module, kernel.info.wave_size);
  if (variant.single_row) assume_single_row(module);
  if (variant.size_unit == kernel.info.wave_size) assume_full_waves(module);
  TRY(expand_builtins(module));
  optimize(module);
  TRY(expand_builtins(module));
  TRY(check(kernel, "optimized"));

  const bool long_vectors = has_long_vectors(module);
  assume_row_unit(kernel, variant.row_unit);
  lower_arguments(kernel);
  for_each_function(module, drop_optimizer_hints);
  for_each_function(module, saturate_conversions);
  for_each_function(module, expand_copies);
  make_reducible(module);
  for_each_function(module, sleep_in_polling_loops);

  const bool posts_host_calls = interrupts_host(module);
  Cooperation cooperation = find_cooperation(module);
  LaneLayout layout = choose_layout(kernel.info, cooperation, long_vectors, variant, machine.simd);
  for_each_function(module, [&](Function& function) { interleave_private_arrays(function, layout.lanes); });
  scalarize(module);
  TRY(lower_state(kernel));
  TRY(check(kernel, "lane"));

  TRY(vectorize(kernel, layout, *machine.target));
  if (flushes) flush_denormals(*module.getFunction(entry_name));
  machine.adopt(module);
  TRY(check(kernel, "wave"));
  run_passes(
      module,
      "function(mem2reg),always-inline,globaldce,ipsccp,deadargelim,"
      "function(simplifycfg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),early-cse)",
      machine.target.get());
  for (Function& function : module) widen_masks(function, machine.simd);
  run_passes(module, "function(adce)", machine.target.get());
  TRY(check(kernel, "final"));

  std::vector<Blob> objects = TRY(machine.compile(module));
  for (auto [index, object] : enumerate(objects))
    dump(kernel.info, index ? "cold.o" : "o", [&](raw_ostream& file) { file << text_of(object); });
  KernelCode code = TRY(link(objects));
  code.lanes = layout.lanes;
  code.has_barrier = cooperation.has_barrier;
  code.polls = cooperation.polls;
  code.posts_host_calls = posts_host_calls;
  return to_bytes(code);
}

}  // namespace tercel::cpu
