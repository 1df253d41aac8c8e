#include <llvm/ADT/PostOrderIterator.h>

#include "compiler/passes/passes.h"

namespace tercel {
namespace {

using namespace llvm;

// No pattern is nearly as deep.
constexpr unsigned max_chain = 128;

constexpr StringRef cut_prefix = "tercel.cut.";

void cut_after(Instruction& link) {
  std::string name(cut_prefix);
  raw_string_ostream(name) << *link.getType();
  Function* identity = declare_query(*link.getModule(), name.c_str(), link.getType(), link.getType());
  interpose(link, IRBuilder<>(link.getNextNode()).CreateCall(identity, &link));
}

void cut_chains(Function& function, void (*cut)(Instruction&)) {
  DenseMap<const Value*, unsigned> depths;
  for (BasicBlock* block : ReversePostOrderTraversal(&function))
    for (Instruction& instruction : *block) {
      if (!instruction.getType()->isIntOrIntVectorTy() ||
          !isa<BinaryOperator, CastInst, CmpInst, SelectInst, PHINode>(instruction))
        continue;
      unsigned depth = 0;
      for (const Value* operand : instruction.operand_values())
        depth = std::max(depth, depths.lookup(operand));
      depths[&instruction] = depth + 1;
      if (depth >= max_chain && isa<BinaryOperator, SelectInst>(instruction)) cut(instruction);
    }
}

}  // namespace

void freeze_long_chains(Function& function) {
  cut_chains(function, [](Instruction& link) { hide_source(link, link.getNextNode()); });
}

void with_chains_cut(Module& module, function_ref<void()> optimize) {
  for (Function* function : to_vector(make_pointer_range(module)))
    if (!function->isDeclaration()) cut_chains(*function, cut_after);
  optimize();
  for (Function& identity : make_early_inc_range(module)) {
    if (!identity.getName().starts_with(cut_prefix)) continue;
    for (User* cut : to_vector(identity.users())) replace(*cast<Instruction>(cut), cut->getOperand(0));
    identity.eraseFromParent();
  }
}

}  // namespace tercel
