#include <llvm/Analysis/Utils/Local.h>

#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/prepare.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// Past this, splitting the wide accesses costs more than the gathers that interleaving saves.
constexpr uint64_t max_units_per_element = 4;

struct Uses {
  SmallVector<GetElementPtrInst*> steps;
  SmallVector<Instruction*> accesses;
};

// False if the address is used for anything but plain accesses.
bool collect(Value& pointer, Uses& uses) {
  return all_of(pointer.uses(), [&](Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    if (auto* step = dyn_cast<GetElementPtrInst>(user))
      return uses.steps.push_back(step), collect(*step, uses);
    uses.accesses.push_back(user);
    bool is_address = isa<LoadInst>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 1);
    return is_address && !user->isAtomic() && getLoadStoreType(user)->isSingleValueType();
  });
}

// The size of the pieces that no access splits, or 0 if there is no good one.
uint64_t choose_unit(const Uses& uses, const DataLayout& layout) {
  uint64_t unit = 8, widest = 0;
  for (Instruction* access : uses.accesses) {
    Type* type = getLoadStoreType(access);
    uint64_t bits = layout.getTypeSizeInBits(type->getScalarType());
    if (bits % 8 || (type->isVectorTy() && type->isPtrOrPtrVectorTy())) return 0;
    unit = std::min(unit, commonAlignment(getLoadStoreAlignment(access), bits / 8).value());
    widest = std::max(widest, bits / 8);
  }
  return widest <= unit * max_units_per_element ? unit : 0;
}

void split(Instruction& access, uint64_t unit, unsigned lanes) {
  Type* type = getLoadStoreType(&access);
  uint64_t count = access.getDataLayout().getTypeStoreSize(type) / unit;
  if (count == 1) return;
  IRBuilder<> builder(&access);
  auto* pieces = FixedVectorType::get(builder.getIntNTy(8 * unit), count);
  Type* bits = builder.getIntNTy(8 * unit * count);
  auto address = [&](uint64_t i) {
    return builder.CreatePtrAdd(getLoadStorePointerOperand(&access), builder.getInt32(i * unit * lanes));
  };

  if (auto* store = dyn_cast<StoreInst>(&access)) {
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
    uint64_t size = array->getAllocationSize(layout).value_or(TypeSize::getZero());
    uint64_t unit = size && collect(*array, uses) ? choose_unit(uses, layout) : 0;
    if (!unit) continue;

    // Byte `offset` of a lane moves to offset * lanes + lane * unit, and each offset is a whole number of
    // units.
    IRBuilder<> builder(array);
    array->setAllocatedType(ArrayType::get(builder.getInt8Ty(), alignTo(size, unit) * lanes));
    array->setOperand(0, builder.getInt32(1));
    array->setMetadata(interleave_metadata,
                       MDNode::get(function.getContext(), ConstantAsMetadata::get(builder.getInt64(unit))));
    for (GetElementPtrInst* step : uses.steps) {
      builder.SetInsertPoint(step);
      Value* offset = emitGEPOffset(&builder, layout, step, /*NoAssumptions=*/true);
      replace(*step, builder.CreatePtrAdd(step->getPointerOperand(),
                                          builder.CreateMul(offset, builder.getInt32(lanes))));
    }
    for (Instruction* access : uses.accesses) split(*access, unit, lanes);
  }
}

}  // namespace tercel::cpu
