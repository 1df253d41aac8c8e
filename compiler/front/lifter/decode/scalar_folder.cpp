#include "compiler/front/lifter/decode/scalar_folder.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/front/lifter/rows/values.h"

namespace tercel::lifter {
namespace {

ScalarFolder::Constants run(const Row& row, const Instruction& instruction,
                            const ScalarFolder::Constants& inputs) {
  llvm::LLVMContext context;
  llvm::Module module("", context);
  auto* function = llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), false),
                                          llvm::Function::InternalLinkage, "", module);
  // As in inline assembly, the other registers hold what nobody knows.
  const Environment environment{.wave_size = 32};
  Machine machine(*function, environment);
  const llvm::SaveAndRestore lifting(current_machine, &machine);
  for (auto [index, value] : inputs) machine.set(index, machine.getInt32(value));
  machine.commit();
  machine.begin(instruction, row.traits);
  row.handler(machine);
  if (!machine.end()) return {};
  machine.commit();

  const unsigned registers[] = {scc_register, instruction.operands[0].first};
  llvm::CallInst* results = machine.CreateCall(
      module.getOrInsertFunction("results", llvm::FunctionType::get(machine.getVoidTy(), true)),
      {machine.get(registers[0]), machine.get(registers[1])});
  machine.CreateRetVoid();
  machine.promote_variables();
  llvm::SimplifyInstructionsInBlock(&function->getEntryBlock());
  ScalarFolder::Constants outputs;
  for (auto [index, result] : llvm::zip_equal(registers, results->args()))
    if (auto* number = llvm::dyn_cast<llvm::ConstantInt>(result)) outputs[index] = number->getZExtValue();
  return outputs;
}

}  // namespace

const ScalarFolder::Constants& ScalarFolder::fold(const Decoded& decoded, const Constants& inputs) {
  auto [known, is_new] = known_.try_emplace({decoded.text, inputs});
  if (is_new) known->second = run(*decoded.rows.front(), decoded.halves.front(), inputs);
  return known->second;
}

}  // namespace tercel::lifter
