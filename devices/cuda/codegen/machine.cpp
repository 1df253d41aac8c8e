#include "devices/cuda/codegen/machine.h"

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <mutex>

#include "compiler/passes/passes.h"
#include "compiler/support.h"
#include "compiler/workarounds/ptxas.h"

namespace tercel::cuda {
namespace {

using namespace llvm;

constexpr unsigned oldest_architecture = 70;

// The PTX version that each CUDA version brought.
constexpr std::pair<unsigned, unsigned> ptx_versions[] = {{13000, 90}, {12090, 88}, {12080, 87}, {12050, 85},
                                                          {12040, 84}, {12030, 83}, {12020, 82}, {12010, 81}};

void initialize() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

// The back end would widen an argument where it is loaded. A stride made from it in another block is then a
// 64-bit shift, and each step by it takes two instructions instead of one widening multiply-add.
void keep_arguments_narrow(Function& function) {
  for (LoadInst* load : all<LoadInst>(function)) {
    if (!load->getType()->isIntegerTy(32) || !load->hasMetadata(LLVMContext::MD_invariant_load)) continue;
    load->setMetadata(LLVMContext::MD_noundef, nullptr);
    hide_source(*load, load->getNextNode());
  }
}

// The code has been optimised once, so there is no more to do.
void clear_up_and_unroll(TargetMachine& machine, Module& module) {
  run_passes(
      module,
      "function(sroa,early-cse,simplifycfg),ipsccp,deadargelim,globaldce,"
      "function(infer-address-spaces,instcombine<no-verify-fixpoint>,loop-mssa(licm),gvn,adce,simplifycfg)",
      &machine);
  // NVPTX's own limit is low, in the hope that the assembler unrolls further, which it seldom does.
  run_passes(module, "function(loop-unroll<O3;partial;no-runtime>)");
  run_passes(module,
             "function(loop-unroll<O3>,instcombine<no-verify-fixpoint>,infer-alignment,simplifycfg,adce)",
             &machine);
}

}  // namespace

Result<std::unique_ptr<TargetMachine>> create_machine(std::string_view code_target) {
  static std::once_flag initialized;
  std::call_once(initialized, initialize);

  auto [card, driver] = StringRef(code_target).split(' ');
  unsigned architecture = 0, version = 0;
  bool parsed = card.consume_front("sm_") && to_integer(card, architecture) && to_integer(driver, version);
  const auto* ptx = find_if(ptx_versions, [&](auto known) { return known.first <= version; });
  if (!parsed || architecture < oldest_architecture || ptx == std::end(ptx_versions))
    return fail(Errc::not_supported, "there is no code generator for '{}'", code_target);

  Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  const Target* nvptx = TargetRegistry::lookupTarget(triple, error);
  std::unique_ptr<MCSubtargetInfo> known(nvptx->createMCSubtargetInfo(triple, "", ""));
  while (!known->isCPUStringValid(fmt::format("sm_{}", architecture))) --architecture;
  return std::unique_ptr<TargetMachine>(nvptx->createTargetMachine(
      triple, fmt::format("sm_{}", architecture), fmt::format("+ptx{}", ptx->second), TargetOptions(), {}, {},
      CodeGenOptLevel::Aggressive));
}

void optimize_for(TargetMachine& machine, Module& module) {
  with_chains_cut(module, [&] { clear_up_and_unroll(machine, module); });
  for_each_function(module, freeze_long_chains);
  workarounds::prepare_for_ptxas(module);
  for_each_function(module, keep_arguments_narrow);
}

Result<std::string> emit_ptx(TargetMachine& machine, Module& module) {
  Blob ptx = TRY(emit_file(machine, module, CodeGenFileType::AssemblyFile));
  return workarounds::mend_ptx(text_of(ptx));
}

}  // namespace tercel::cuda
