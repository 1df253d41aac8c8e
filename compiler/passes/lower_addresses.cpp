#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/passes.h"
#include "compiler/support.h"

namespace tercel {
namespace {

using namespace llvm;

class AddressLowering : IRBuilder<> {
 public:
  AddressLowering(Function& function, const AddressMap& map)
      : IRBuilder<>(function.getContext()),
        function_(function),
        layout_(function.getDataLayout()),
        map_(map) {}

  void run() {
    expand_constants(function_, [&](IRBuilder<>& builder, Constant& pointer) -> Value* {
      auto* variable = dyn_cast<GlobalVariable>(&pointer);
      Value* address = variable ? map_.variable(builder, *variable) : nullptr;
      return address ? builder.Insert(new IntToPtrInst(address, pointer.getType())) : nullptr;
    });
    for (AddrSpaceCastInst* cast : all<AddrSpaceCastInst>(function_)) lower(*cast, change_space(*cast));
    for (GetElementPtrInst* step : all<GetElementPtrInst>(function_)) {
      SetInsertPoint(step);
      Value* offset = emitGEPOffset(this, layout_, step, /*NoAssumptions=*/true);
      lower(*step, CreateAdd(number(step->getPointerOperand()), offset));
    }
    for (IntrinsicInst* call : all<IntrinsicInst>(function_))
      if (call->getIntrinsicID() == Intrinsic::ptrmask) {
        SetInsertPoint(call);
        lower(*call, CreateAnd(number(call->getArgOperand(0)), call->getArgOperand(1)));
      }
  }

 private:
  // Never a constant expression, which would have to be expanded again.
  Value* number(Value* pointer) {
    if (auto* made = dyn_cast<IntToPtrInst>(pointer))
      return CreateZExtOrTrunc(made->getOperand(0), layout_.getIntPtrType(pointer->getType()));
    return Insert(new PtrToIntInst(pointer, layout_.getIntPtrType(pointer->getType())));
  }

  void lower(Instruction& instruction, Value* address) {
    replace(instruction, Insert(new IntToPtrInst(address, instruction.getType())));
  }

  // Null is -1 in a window, and 0 elsewhere.
  Value* change_space(AddrSpaceCastInst& cast) {
    SetInsertPoint(&cast);
    Value* address = number(cast.getPointerOperand());
    if (is_window(cast.getSrcAddressSpace())) {
      Value* flat =
          CreateAdd(map_.window(*this, cast.getSrcAddressSpace()), CreateZExt(address, getInt64Ty()));
      bool may_be_null = !isa<AllocaInst>(getUnderlyingObject(cast.getPointerOperand()));
      address = may_be_null ? CreateSelect(CreateICmpEQ(address, getInt32(-1)), getInt64(0), flat) : flat;
    }
    if (is_window(cast.getDestAddressSpace())) {
      Value* offset =
          CreateTrunc(CreateSub(address, map_.window(*this, cast.getDestAddressSpace())), getInt32Ty());
      address = CreateSelect(CreateIsNull(address), getInt32(-1), offset);
    }
    return address;
  }

  Function& function_;
  const DataLayout& layout_;
  const AddressMap& map_;
};

}  // namespace

void lower_addresses(Function& function, const AddressMap& map) { AddressLowering(function, map).run(); }

}  // namespace tercel
