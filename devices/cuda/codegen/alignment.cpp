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
    default:
      return is_lane_operation(user) && intrinsic_of(user) == Intrinsic::amdgcn_readfirstlane ? operand(0)
                                                                                              : known(user);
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

void check_as_it_runs(Instruction& access, Align needed) {
  IRBuilder<> builder(&access);
  Value* pointer = getLoadStorePointerOperand(&access);
  Value* low = builder.CreateAnd(builder.CreatePtrToInt(pointer, builder.getInt32Ty()), needed.value() - 1);
  Instruction *slow = nullptr, *fast = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateIsNotNull(low), access.getIterator(), &slow, &fast,
                                MDBuilder(access.getContext()).createUnlikelyBranchWeights());
  BasicBlock* join = access.getParent();
  access.moveBefore(fast->getIterator());

  builder.SetInsertPoint(slow);
  auto arguments = to_vector_of<Value*>(access.operands());
  arguments.back() = builder.CreateAddrSpaceCast(pointer, builder.getPtrTy());
  Value* bytes = builder.CreateCall(by_bytes(access), arguments);
  if (isa<StoreInst>(access)) return;
  PHINode* value = PHINode::Create(access.getType(), 2, "", join->begin());
  access.replaceAllUsesWith(value);
  value->addIncoming(&access, fast->getParent());
  value->addIncoming(bytes, slow->getParent());
}

}  // namespace

void align_accesses(Function& function) {
  const LowZeros zeros(function);
  SmallVector<Instruction*> doubtful;
  for (Instruction& access : instructions(function)) {
    if (!isa<LoadInst, StoreInst>(access) || access.isVolatile() || access.isAtomic()) continue;
    Align proved(1U << zeros.of(getLoadStorePointerOperand(&access))),
        claimed = getLoadStoreAlignment(&access);
    if (proved >= claimed)
      setLoadStoreAlignment(&access, proved);
    else if (getLoadStoreAddressSpace(&access) != constant_as)
      doubtful.push_back(&access);
  }
  for (Instruction* access : doubtful) check_as_it_runs(*access, getLoadStoreAlignment(access));
}

}  // namespace tercel::cuda
