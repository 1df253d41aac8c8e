#include "devices/cpu/codegen/emit/serial.h"

#include <llvm/IR/IRBuilder.h>

#include "compiler/passes/passes.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// In instructions. These passes take long on more.
constexpr unsigned max_size = 5000;

// LLVM follows an address from one iteration to the next only if it is an offset from a pointer.
void count_addresses_from_null(Function& function) {
  function.addFnAttr(Attribute::NullPointerIsValid);
  for (IntToPtrInst* address : all<IntToPtrInst>(function))
    replace(*address, IRBuilder<>(address).CreatePtrAdd(Constant::getNullValue(address->getType()),
                                                        address->getOperand(0)));
}

}  // namespace

void vectorize_within_item(Module& module, TargetMachine& machine) {
  if (module.getInstructionCount() > max_size) return;
  for_each_function(module, count_addresses_from_null);
  run_passes(module,
             "function(loop(loop-rotate),loop-vectorize,simplifycfg,slp-vectorizer,vector-combine,"
             "combine-vectors,simplifycfg,loop-mssa(licm))",
             &machine);
}

}  // namespace tercel::cpu
