// Byte `offset` of a lane moves to (offset / unit * lanes + lane) * unit + offset % unit.

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/prepare/prepare.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// Past this, splitting the wide accesses costs more than the gathers that interleaving saves.
constexpr uint64_t max_units_per_element = 4;

struct Uses {
  SetVector<Value*> starts;  // the array, and the parameters that receive it
  SmallVector<Instruction*> accesses;
};

// False if the address is used for anything but plain accesses, or passing the array whole.
bool collect(Value& pointer, Uses& uses) {
  return all_of(pointer.uses(), [&](Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    if (isa<GetElementPtrInst>(user)) return collect(*user, uses);
    if (auto* call = dyn_cast<CallInst>(user)) {
      Function* callee = call->getCalledFunction();
      if (!callee || callee->isDeclaration() || callee->isVarArg() || !uses.starts.contains(&pointer))
        return false;
      Argument* parameter = callee->getArg(use.getOperandNo());
      return !uses.starts.insert(parameter) || collect(*parameter, uses);
    }
    uses.accesses.push_back(user);
    bool is_address = isa<LoadInst>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 1);
    return is_address && !user->isAtomic() && getLoadStoreType(user)->isSingleValueType();
  });
}

bool parameters_get_nothing_else(const Uses& uses) {
  return all_of(drop_begin(uses.starts), [&](Value* start) {
    auto* parameter = cast<Argument>(start);
    return all_of(parameter->getParent()->users(),
                  [&](User* call) { return uses.starts.contains(call->getOperand(parameter->getArgNo())); });
  });
}

// A size that each access either fits in or is a whole number of, or 0 if there is no good one.
uint64_t choose_unit(const Uses& uses, const DataLayout& layout) {
  uint64_t unit = 8, widest = 1;
  for (Instruction* access : uses.accesses) {
    Type* type = getLoadStoreType(access);
    uint64_t bits = layout.getTypeSizeInBits(type->getScalarType()), bytes = layout.getTypeStoreSize(type);
    if (bits % 8 || (type->isVectorTy() && type->isPtrOrPtrVectorTy())) return 0;
    // A load that was hoisted out of a loop claims no alignment.
    Align known = std::max(getLoadStoreAlignment(access),
                           getKnownAlignment(getLoadStorePointerOperand(access), layout));
    uint64_t aligned = commonAlignment(known, bytes).value();
    if (aligned < bytes) unit = std::min(unit, aligned);
    widest = std::max(widest, bits / 8);
  }
  return widest <= unit * max_units_per_element ? std::min(unit, std::bit_floor(widest)) : 0;
}

void move_access(Instruction& access, uint64_t unit, unsigned lanes) {
  const DataLayout& layout = access.getDataLayout();
  IRBuilder<> builder(&access);
  Value *start = getLoadStorePointerOperand(&access), *offset = builder.getInt32(0);
  for (; auto* step = dyn_cast<GetElementPtrInst>(start); start = step->getPointerOperand())
    offset = builder.CreateAdd(emitGEPOffset(&builder, layout, step, /*NoAssumptions=*/true), offset);

  Type* type = getLoadStoreType(&access);
  uint64_t bytes = layout.getTypeStoreSize(type);
  Value* lane =
      builder.CreateCall(declare_query(*access.getModule(), lane_id_function, builder.getInt32Ty()));
  Value* within = builder.CreateMul(lane, builder.getInt32(unit));
  if (bytes < unit) {
    within = builder.CreateAdd(within, builder.CreateAnd(offset, unit - 1));
    offset = builder.CreateAnd(offset, static_cast<uint32_t>(-unit));
  }
  Value* first = builder.CreatePtrAdd(builder.CreatePtrAdd(start, within),
                                      builder.CreateMul(offset, builder.getInt32(lanes)));
  auto address = [&](uint64_t i) { return builder.CreatePtrAdd(first, builder.getInt32(i * unit * lanes)); };
  auto* store = dyn_cast<StoreInst>(&access);
  if (bytes <= unit) return access.setOperand(store ? 1 : 0, first);

  uint64_t count = bytes / unit;
  auto* pieces = FixedVectorType::get(builder.getIntNTy(8 * unit), count);
  Type* bits = builder.getIntNTy(8 * bytes);
  if (store) {
    Value* value = store->getValueOperand();
    value = builder.CreateBitCast(type->isPointerTy() ? builder.CreatePtrToInt(value, bits) : value, pieces);
    for (uint64_t i = 0; i < count; ++i)
      builder.CreateStore(builder.CreateExtractElement(value, i), address(i));
    store->eraseFromParent();
    return;
  }
  Value* value = PoisonValue::get(pieces);
  for (uint64_t i = 0; i < count; ++i)
    value = builder.CreateInsertElement(value, builder.CreateLoad(pieces->getElementType(), address(i)), i);
  value = builder.CreateBitCast(value, type->isPointerTy() ? bits : type);
  replace(access, builder.CreateBitOrPointerCast(value, type));
}

}  // namespace

void interleave_private_arrays(Function& function, unsigned lanes) {
  const DataLayout& layout = function.getDataLayout();
  for (AllocaInst* array : all<AllocaInst>(function)) {
    Uses uses;
    uses.starts.insert(array);
    uint64_t size = array->getAllocationSize(layout).value_or(TypeSize::getZero());
    uint64_t unit =
        size && collect(*array, uses) && parameters_get_nothing_else(uses) ? choose_unit(uses, layout) : 0;
    // An access's alignment says where it lies in a unit only if the array starts on one.
    if (!unit || array->getAlign() < unit) continue;

    LLVMContext& context = function.getContext();
    array->setAllocatedType(ArrayType::get(Type::getInt8Ty(context), alignTo(size, unit) * lanes));
    array->setOperand(0, ConstantInt::get(Type::getInt32Ty(context), 1));
    array->setMetadata(interleave_metadata, MDNode::get(context, {}));
    for (Value* start : drop_begin(uses.starts)) {
      // What its attributes said of one lane's array no longer holds.
      auto* parameter = cast<Argument>(start);
      parameter->removeAttrs(AttributeMask(parameter->getAttributes()));
      parameter->addAttr(Attribute::InReg);
    }
    for (Instruction* access : uses.accesses) move_access(*access, unit, lanes);
  }
}

}  // namespace tercel::cpu
