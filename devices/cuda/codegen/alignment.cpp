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
    if (auto* variable = dyn_cast<GlobalVariable>(value); variable && image_offset(*variable) == 0)
      return max_zeros;
    return isa<ConstantExpr>(value) ? infer(cast<ConstantExpr>(*value)) : known(*value);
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
    case Instruction::GetElementPtr:
      return cast<GEPOperator>(user).getSourceElementType()->isIntegerTy(8) ? least(user.operand_values())
                                                                            : known(user);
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
  raw_string_ostream(name) << *type;
  if (Function* known = module.getFunction(name)) return known;

  IRBuilder<> builder(module.getContext());
  auto* signature = stores ? FunctionType::get(builder.getVoidTy(), {type, builder.getPtrTy()}, false)
                           : FunctionType::get(type, {builder.getPtrTy()}, false);
  Function* function = Function::Create(signature, Function::InternalLinkage, name, module);
  function->addFnAttr(Attribute::NoInline);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  if (stores) {
    builder.CreateAlignedStore(function->getArg(0), function->getArg(1), Align(1));
    builder.CreateRetVoid();
  } else {
    builder.CreateRet(builder.CreateAlignedLoad(type, function->getArg(0), Align(1)));
  }
  return function;
}

// Makes the access with `alignment` where its address has it. Returns a copy for where it has not.
Instruction* fork(Instruction& access, Align alignment) {
  IRBuilder<> builder(&access);
  Value* pointer = getLoadStorePointerOperand(&access);
  auto* made = dyn_cast<IntToPtrInst>(pointer);
  Value* low = made ? made->getOperand(0) : builder.CreatePtrToInt(pointer, builder.getInt32Ty());
  Instruction *slow = nullptr, *fast = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateIsNotNull(builder.CreateAnd(low, alignment.value() - 1)),
                                access.getIterator(), &slow, &fast,
                                MDBuilder(access.getContext()).createUnlikelyBranchWeights());
  BasicBlock* join = access.getParent();
  Instruction* other = IRBuilder<>(slow).Insert(access.clone());
  access.moveBefore(fast->getIterator());
  setLoadStoreAlignment(&access, alignment);
  if (isa<StoreInst>(access)) return other;
  PHINode* value = PHINode::Create(access.getType(), 2, "", join->begin());
  access.replaceAllUsesWith(value);
  for (Instruction* one : {&access, other}) value->addIncoming(one, one->getParent());
  return other;
}

void align(Instruction* access, Align proved) {
  const Align claimed = getLoadStoreAlignment(access);
  const uint64_t size = access->getDataLayout().getTypeStoreSize(getLoadStoreType(access));
  const unsigned space = getLoadStoreAddressSpace(access);
  if (space == constant_as) proved = std::max(proved, claimed);
  // A pointer of which nothing is known is most likely aligned to what it points at. And an aligned access of
  // 8 bytes is atomic, which may be why it was made.
  bool may_be_atomic = size == 8 && space != private_as && (access->isVolatile() || isa<StoreInst>(access));
  if ((size == 8 || size == 16) && proved < size && (proved < claimed || may_be_atomic))
    access = fork(*access, Align(size));
  if (proved >= claimed || access->isVolatile())
    return setLoadStoreAlignment(access, std::max(proved, claimed));

  access = fork(*access, claimed);
  IRBuilder<> builder(access);
  auto arguments = to_vector_of<Value*>(access->operands());
  arguments.back() = builder.CreateAddrSpaceCast(arguments.back(), builder.getPtrTy());
  replace(*access, builder.CreateCall(by_bytes(*access), arguments));
}

}  // namespace

void align_accesses(Function& function) {
  const LowZeros zeros(function);
  SmallVector<std::pair<Instruction*, Align>> accesses;
  for (Instruction& access : instructions(function))
    if (isa<LoadInst, StoreInst>(access) && !access.isAtomic())
      accesses.emplace_back(&access, Align(1U << zeros.of(getLoadStorePointerOperand(&access))));
  for (auto [access, proved] : accesses) align(access, proved);
}

}  // namespace tercel::cuda
