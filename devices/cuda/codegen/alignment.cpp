#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "devices/cuda/codegen/passes.h"

namespace tercel::cuda {
namespace {

using namespace llvm;

// The widest access has 16 bytes.
constexpr unsigned max_zeros = 4;

// The low bits of each value that are 0. Unlike LLVM's analysis, it follows them through any number of loops.
class LowZeros {
 public:
  explicit LowZeros(Function& function) : layout_(function.getDataLayout()) {
    ReversePostOrderTraversal order(&function);
    for (bool changed = true; std::exchange(changed, false);)
      for (BasicBlock* block : order)
        for (Instruction& instruction : *block) {
          if (!instruction.getType()->isIntOrPtrTy()) continue;
          unsigned zeros = std::min(infer(instruction), of(&instruction));
          changed |= zeros != of(&instruction);
          zeros_[&instruction] = zeros;
        }
  }

  unsigned of(const Value* value) const {
    if (isa<UndefValue, ConstantPointerNull>(value)) return max_zeros;
    if (isa<Instruction>(value)) return zeros_.lookup_or(value, max_zeros);
    if (auto* variable = dyn_cast<GlobalVariable>(value);
        variable && image_offset(*variable).value_or(1) % 16 == 0)
      return max_zeros;
    return isa<ConstantExpr>(value) ? infer(cast<ConstantExpr>(*value)) : known(*value);
  }

  // Of what the step adds to its pointer.
  unsigned of_offset(const GEPOperator& step) const {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt offset(layout_.getIndexTypeSizeInBits(step.getType()), 0);
    if (!step.collectOffset(layout_, offset.getBitWidth(), indices, offset)) return 0;
    unsigned zeros = std::min(offset.countr_zero(), max_zeros);
    for (auto& [index, scale] : indices) zeros = std::min(zeros, of(index) + scale.countr_zero());
    return zeros;
  }

 private:
  unsigned known(const Value& value) const {
    return std::min(computeKnownBits(&value, layout_).countMinTrailingZeros(), max_zeros);
  }

  unsigned infer(const User& user) const {
    auto operand = [&](unsigned index) { return of(user.getOperand(index)); };
    auto least = [&](auto&& values) {
      unsigned zeros = max_zeros;
      for (const Value* value : values) zeros = std::min(zeros, of(value));
      return zeros;
    };
    switch (Operator::getOpcode(&user)) {
    case Instruction::PHI:
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Or:
    case Instruction::Xor:
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Trunc:
    case Instruction::IntToPtr:
    case Instruction::PtrToInt:
    case Instruction::AddrSpaceCast:
    case Instruction::Freeze: return least(user.operand_values());
    case Instruction::Select: return least(drop_begin(user.operand_values()));
    case Instruction::And: return std::max(operand(0), operand(1));
    case Instruction::Mul: return std::min(operand(0) + operand(1), max_zeros);
    case Instruction::Shl: {
      auto* count = dyn_cast<ConstantInt>(user.getOperand(1));
      return std::min<uint64_t>(operand(0) + (count ? count->getLimitedValue(max_zeros) : 0), max_zeros);
    }
    case Instruction::GetElementPtr: return std::min(operand(0), of_offset(cast<GEPOperator>(user)));
    case Instruction::Load:
      if (const MDNode* mark = cast<LoadInst>(user).getMetadata(alignment_metadata))
        return std::min(mdconst::extract<ConstantInt>(mark->getOperand(0))->getValue().countr_zero(),
                        max_zeros);
      return known(user);
    default: return intrinsic_of(user) == Intrinsic::amdgcn_readfirstlane ? operand(0) : known(user);
    }
  }

  const DataLayout& layout_;
  DenseMap<const Value*, unsigned> zeros_;
};

// A function that makes the access byte by byte. It takes the operands of the access, with a flat pointer.
Function* by_bytes(Instruction& access) {
  Module& module = *access.getModule();
  Type* type = getLoadStoreType(&access);
  bool stores = isa<StoreInst>(access);
  std::string name = stores ? "unaligned.store." : "unaligned.load.";
  if (access.isVolatile()) name += "volatile.";
  raw_string_ostream(name) << *type;
  if (Function* known = module.getFunction(name)) return known;

  IRBuilder<> builder(module.getContext());
  auto* signature = stores ? FunctionType::get(builder.getVoidTy(), {type, builder.getPtrTy()}, false)
                           : FunctionType::get(type, {builder.getPtrTy()}, false);
  Function* function = Function::Create(signature, Function::InternalLinkage, name, module);
  function->addFnAttr(Attribute::NoInline);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  if (stores) {
    builder.CreateAlignedStore(function->getArg(0), function->getArg(1), Align(1), access.isVolatile());
    builder.CreateRetVoid();
  } else {
    builder.CreateRet(builder.CreateAlignedLoad(type, function->getArg(0), Align(1), access.isVolatile()));
  }
  return function;
}

// Makes the access with `alignment` where `pointer` has it. Returns a copy for where it has not.
Instruction& fork_unaligned(Instruction& access, Value* pointer, Align alignment) {
  IRBuilder<> builder(&access);
  auto* made = dyn_cast<IntToPtrInst>(pointer);
  Value* low = made ? made->getOperand(0) : builder.CreatePtrToInt(pointer, builder.getInt32Ty());
  Instruction& other = fork(access, builder.CreateIsNotNull(builder.CreateAnd(low, alignment.value() - 1)));
  setLoadStoreAlignment(&access, alignment);
  return other;
}

// As far as the hardware cares.
Align claim_of(Instruction& access) {
  const uint64_t size = access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access));
  return std::min({getLoadStoreAlignment(&access), Align(PowerOf2Ceil(std::max<uint64_t>(size, 1))),
                   Align(1 << max_zeros)});
}

// Machine code claims 4 bytes at most. A pointer of which nothing is known is most likely aligned to what it
// points at. And an aligned access of 8 bytes is atomic, which may be why it was made.
Instruction& try_whole(Instruction& access, Align proved) {
  const uint64_t size = access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access));
  const bool may_be_atomic = size == 8 && getLoadStoreAddressSpace(&access) != private_as &&
                             (access.isVolatile() || isa<StoreInst>(access));
  if ((size != 8 && size != 16) || proved >= size || (proved >= claim_of(access) && !may_be_atomic))
    return access;
  return fork_unaligned(access, getLoadStorePointerOperand(&access), Align(size));
}

void align(Instruction& access, Align proved, unsigned steps) {
  const Align claimed = claim_of(access);
  if (proved >= claimed) return setLoadStoreAlignment(&access, proved);

  // Accesses from one base then share a test, which may leave their loop.
  Value* base = getLoadStorePointerOperand(&access);
  while (steps--) base = cast<GEPOperator>(base)->getPointerOperand();
  Instruction& unaligned = fork_unaligned(access, base, claimed);
  IRBuilder<> builder(&unaligned);
  auto arguments = to_vector_of<Value*>(unaligned.operands());
  arguments.back() = builder.CreateAddrSpaceCast(arguments.back(), builder.getPtrTy());
  replace(unaligned, builder.CreateCall(by_bytes(unaligned), arguments));
}

}  // namespace

Instruction& fork(Instruction& instruction, Value* condition) {
  Instruction *rare = nullptr, *usual = nullptr;
  SplitBlockAndInsertIfThenElse(condition, instruction.getIterator(), &rare, &usual,
                                MDBuilder(instruction.getContext()).createUnlikelyBranchWeights());
  BasicBlock* join = instruction.getParent();
  Instruction* copy = IRBuilder<>(rare).Insert(instruction.clone());
  instruction.moveBefore(usual->getIterator());
  if (instruction.use_empty()) return *copy;
  PHINode* value = PHINode::Create(instruction.getType(), 2, "", join->begin());
  instruction.replaceAllUsesWith(value);
  for (Instruction* one : {&instruction, copy}) value->addIncoming(one, one->getParent());
  return *copy;
}

void align_accesses(Function& function, bool lifted) {
  struct Access {
    Instruction* instruction;
    Align proved;
    unsigned aligned_steps = 0;  // the last steps to its address that keep the alignment that it claims
  };

  const LowZeros zeros(function);
  SmallVector<Access> accesses;
  for (Instruction& instruction : instructions(function)) {
    Value* pointer = getLoadStorePointerOperand(&instruction);
    if (!pointer || instruction.isAtomic()) continue;
    Access access{&instruction, Align(1U << zeros.of(pointer))};
    if (calls(*getUnderlyingObject(pointer), launch_function))
      access.proved = std::max(access.proved, getLoadStoreAlignment(&instruction));
    for (auto* step = dyn_cast<GEPOperator>(pointer);
         step && zeros.of_offset(*step) >= Log2(claim_of(instruction));
         step = dyn_cast<GEPOperator>(step->getPointerOperand()))
      ++access.aligned_steps;
    accesses.push_back(access);
  }
  for (auto [instruction, proved, steps] : accesses)
    align(lifted ? try_whole(*instruction, proved) : *instruction, proved, steps);
}

}  // namespace tercel::cuda
