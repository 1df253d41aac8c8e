// Memory keeps AMD's layout, in which group and private pointers are 32-bit offsets with null as -1. In
// registers they become generic pointers, as constant ones do, and LLVM infers the address spaces again.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "devices/cuda/codegen/passes.h"
#include "devices/cuda/codegen/variables.h"

namespace tercel::cuda {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

bool is_offset(const Type* type) { return type->isPointerTy() && is_window(type->getPointerAddressSpace()); }

// Rewrites all that depends on the data layout, so that it means the same under any.
class LayoutFixer : IRBuilder<> {
 public:
  explicit LayoutFixer(Function& function)
      : IRBuilder<>(function.getContext()), layout_(function.getDataLayout()) {}

  void fix(Instruction& instruction) {
    SetInsertPoint(&instruction);
    if (auto* array = dyn_cast<AllocaInst>(&instruction)) {
      if (array->getAllocatedType()->isAggregateType())
        array->setAllocatedType(
            ArrayType::get(getInt8Ty(), layout_.getTypeAllocSize(array->getAllocatedType())));
    } else if (auto* step = dyn_cast<GetElementPtrInst>(&instruction)) {
      replace(*step, in_bytes(*step));
    } else if (intrinsic_of(instruction) == Intrinsic::ptrmask) {
      Value *pointer = instruction.getOperand(0), *mask = instruction.getOperand(1);
      Value* cleared = CreateAnd(CreatePtrToInt(pointer, mask->getType()), CreateNot(mask));
      replace(instruction, CreatePtrAdd(pointer, CreateNeg(cleared)));
    } else if (auto* load = dyn_cast<LoadInst>(&instruction); load && differs(load->getType())) {
      replace(*load, read(*load, load->getType(), 0));
    } else if (auto* store = dyn_cast<StoreInst>(&instruction); store && differs(getLoadStoreType(store))) {
      write(*store, store->getValueOperand(), 0);
      store->eraseFromParent();
    }
  }

 private:
  static bool differs(Type* type) { return type->isAggregateType() || is_offset(type); }

  Value* in_bytes(GetElementPtrInst& step) {
    Value* pointer = step.getPointerOperand();
    for (auto it = gep_type_begin(step); it != gep_type_end(step); ++it) {
      Value* index = it.getOperand();
      if (match(index, m_Zero())) continue;
      Type* unit = getInt8Ty();
      if (StructType* record = it.getStructTypeOrNull())
        index = getInt64(
            layout_.getStructLayout(record)->getElementOffset(cast<ConstantInt>(index)->getZExtValue()));
      else if (uint64_t stride = it.getSequentialElementStride(layout_); stride != 1)
        unit = ArrayType::get(unit, stride);
      pointer = Insert(
          GetElementPtrInst::Create(unit, pointer, index, step.getNoWrapFlags().withoutNoUnsignedWrap()));
    }
    return pointer;
  }

  void for_each_member(Type* type, function_ref<void(unsigned, uint64_t)> visit) {
    auto* record = dyn_cast<StructType>(type);
    for (unsigned i = 0; i < (record ? record->getNumElements() : type->getArrayNumElements()); ++i)
      visit(i, record ? layout_.getStructLayout(record)->getElementOffset(i)
                      : layout_.getTypeAllocSize(type->getArrayElementType()) * i);
  }

  Value* read(LoadInst& whole, Type* type, uint64_t offset) {
    if (type->isAggregateType()) {
      Value* value = PoisonValue::get(type);
      for_each_member(type, [&](unsigned i, uint64_t at) {
        value =
            CreateInsertValue(value, read(whole, ExtractValueInst::getIndexedType(type, i), offset + at), i);
      });
      return value;
    }
    LoadInst* part = CreateAlignedLoad(is_offset(type) ? getInt32Ty() : type, address(whole, offset),
                                       commonAlignment(whole.getAlign(), offset), whole.isVolatile());
    return CreateBitOrPointerCast(part, type);
  }

  void write(StoreInst& whole, Value* value, uint64_t offset) {
    if (value->getType()->isAggregateType())
      return for_each_member(value->getType(), [&](unsigned i, uint64_t at) {
        write(whole, CreateExtractValue(value, i), offset + at);
      });
    CreateAlignedStore(is_offset(value->getType()) ? CreatePtrToInt(value, getInt32Ty()) : value,
                       address(whole, offset), commonAlignment(whole.getAlign(), offset), whole.isVolatile());
  }

  Value* address(Instruction& access, uint64_t offset) {
    return CreatePtrAdd(getLoadStorePointerOperand(&access), getInt64(offset));
  }

  const DataLayout& layout_;
};

class AddressSpaceMap final : public ValueMapTypeRemapper {
 public:
  explicit AddressSpaceMap(bool keeps_global) : keeps_global_(keeps_global) {}

  Type* remapType(Type* type) override {
    if (type->isPointerTy())
      return keeps_global_ && type->getPointerAddressSpace() == global_as
                 ? type
                 : PointerType::getUnqual(type->getContext());
    auto parts = to_vector(map_range(type->subtypes(), [&](Type* part) { return remapType(part); }));
    if (equal(parts, type->subtypes())) return type;
    if (auto* record = dyn_cast<StructType>(type))
      return StructType::get(type->getContext(), parts, record->isPacked());
    if (type->isArrayTy()) return ArrayType::get(parts[0], type->getArrayNumElements());
    if (type->isVectorTy()) return type->getWithNewType(parts[0]);
    return FunctionType::get(parts[0], ArrayRef(parts).drop_front(), type->isFunctionVarArg());
  }

 private:
  bool keeps_global_;
};

// Machine code may use the address of the launch's parameter as a global one, which to PTX it is not.
bool hides_launch_address(Module& module) {
  return any_instruction(module, [](Instruction& it) {
    return isa<PtrToIntInst>(it) && calls(*getUnderlyingObject(it.getOperand(0)), launch_function);
  });
}

// Whether it cannot matter that the pointer is null.
bool is_only_accessed(Value& pointer) {
  return all_of(pointer.users(), [&](User* user) {
    return isa<GetElementPtrInst, AtomicRMWInst, AtomicCmpXchgInst>(user) ||
           getLoadStorePointerOperand(user) == &pointer;
  });
}

class Retargeting {
 public:
  Retargeting(KernelIr& kernel, Variables& variables)
      : kernel_(kernel), variables_(variables), types_(!hides_launch_address(*kernel.module)) {}

  void run() {
    SmallVector<Function*> sources;
    for_each_function(*kernel_.module, [&](Function& function) { sources.push_back(&function); });
    for (Function* source : sources) outputs_[source] = declare(*source);
    for (Function* source : sources) move_body(*source, *outputs_[source]);
    kernel_.kernel = outputs_[kernel_.kernel];
    for (Function* source : sources) source->eraseFromParent();
  }

 private:
  // Each function gets the launch's address as its last argument. The kernel has no other.
  Function* declare(Function& source) {
    LLVMContext& context = source.getContext();
    bool is_kernel = &source == kernel_.kernel;
    auto* type = cast<FunctionType>(types_.remapType(source.getFunctionType()));
    auto parameters = to_vector(type->params().take_front(is_kernel ? 0 : type->getNumParams()));
    parameters.push_back(PointerType::getUnqual(context));
    Function* output = Function::Create(FunctionType::get(type->getReturnType(), parameters, false),
                                        is_kernel ? Function::ExternalLinkage : Function::InternalLinkage,
                                        "f$" + source.getName(), kernel_.module.get());
    output->setConvergent();
    output->setDoesNotThrow();
    if (!is_kernel) return output;
    output->setCallingConv(CallingConv::PTX_Kernel);
    output->addParamAttrs(0,
                          AttrBuilder(context)
                              .addByValAttr(ArrayType::get(Type::getInt8Ty(context),
                                                           sizeof(LaunchHeader) + kernel_.info.kernarg_bytes))
                              .addAlignmentAttr(16)
                              .addAttribute(Attribute::ReadOnly)
                              .addAttribute("nvvm.grid_constant"));
    return output;
  }

  void move_body(Function& source, Function& output) {
    output.splice(output.begin(), &source);
    ValueToValueMapTy values;
    if (&source != kernel_.kernel)
      for (auto [from, to] : zip(source.args(), output.args())) values[&from] = &to;

    // What the types say must be noted before they change.
    SmallVector<std::pair<CastInst*, unsigned>> numbers;
    for (Instruction& instruction : instructions(output)) {
      if (isa<PtrToIntInst, PtrToAddrInst, IntToPtrInst>(instruction))
        for (Type* type : {instruction.getType(), instruction.getOperand(0)->getType()})
          if (is_offset(type))
            numbers.emplace_back(cast<CastInst>(&instruction), type->getPointerAddressSpace());
      if (auto* load = dyn_cast<LoadInst>(&instruction);
          load && load->getPointerAddressSpace() == constant_as)
        load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(load->getContext(), {}));
    }
    for (Instruction& instruction : instructions(output))
      RemapInstruction(&instruction, values, RF_IgnoreMissingLocals | RF_NoModuleLevelChanges, &types_);

    Value* launch = output.getArg(output.arg_size() - 1);
    for (CallInst* call : all<CallInst>(output)) {
      if (calls(*call, launch_function)) {
        replace(*call, launch);
      } else if (Function* callee = outputs_.lookup(call->getCalledOperand())) {
        auto arguments = to_vector_of<Value*>(call->args());
        arguments.push_back(launch);
        replace(*call, IRBuilder<>(call).CreateCall(callee, arguments));
      }
    }
    for (auto [number, space] : numbers) replace(*number, convert(*number, space));
    for (AddrSpaceCastInst* cast : all<AddrSpaceCastInst>(output))
      if (cast->getSrcTy() == cast->getDestTy()) replace(*cast, cast->getPointerOperand());
  }

  // Between a generic pointer and its offset in group or private memory.
  Value* convert(CastInst& cast, unsigned space) {
    IRBuilder<> builder(&cast);
    Value *input = cast.getOperand(0), *window = variables_.window(builder, space),
          *null = builder.getInt32(-1);
    Type* word = builder.getInt32Ty();
    if (!isa<IntToPtrInst>(cast)) {
      Value* offset =
          builder.CreateSub(builder.CreatePtrToInt(input, word), builder.CreatePtrToInt(window, word));
      return builder.CreateZExtOrTrunc(builder.CreateSelect(builder.CreateIsNull(input), null, offset),
                                       cast.getType());
    }
    // Offsets are small, so the constant can be added last, where the access takes it for nothing.
    Value *offset = builder.CreateZExtOrTrunc(input, word), *variable = offset;
    Constant* constant = builder.getInt32(0);
    if (Value* rest = nullptr; match(offset, m_AddLike(m_Value(rest), m_Constant(constant)))) variable = rest;
    Value* pointer = builder.CreatePtrAdd(builder.CreatePtrAdd(window, variable), constant);
    return is_only_accessed(cast) ? pointer
                                  : builder.CreateSelect(builder.CreateICmpEQ(offset, null),
                                                         Constant::getNullValue(cast.getType()), pointer);
  }

  KernelIr& kernel_;
  Variables& variables_;
  AddressSpaceMap types_;
  DenseMap<Value*, Function*> outputs_;
};

// LLVM's back end aborts on what it does not know.
bool is_supported(Instruction& instruction) {
  if (auto* array = dyn_cast<AllocaInst>(&instruction)) return isa<Constant>(array->getArraySize());
  auto* call = dyn_cast<CallInst>(&instruction);
  if (!call || defined_callee(*call) || calls(*call, launch_function)) return true;
  Intrinsic::ID id = call->getIntrinsicID();
  return isTriviallyVectorizable(id) || isa<WithOverflowInst>(call) || id == Intrinsic::ptrmask ||
         id == Intrinsic::trap ||
         any_of(ArrayRef{"llvm.nvvm.", "llvm.vector.reduce."},
                [&](const char* family) { return call->getCalledOperand()->getName().starts_with(family); });
}

}  // namespace

Result<uint32_t> retarget(KernelIr& kernel, const TargetMachine& machine) {
  Module& module = *kernel.module;
  for (Function& function : module)
    for (Instruction& instruction : instructions(function))
      if (!is_supported(instruction)) return unsupported(instruction, "cuda");

  Variables variables = TRY(Variables::lay_out(kernel));
  for_each_function(module, [&](Function& function) {
    variables.expand_addresses(function);
    LayoutFixer fixer(function);
    for (Instruction* instruction : all<Instruction>(function)) fixer.fix(*instruction);
    variables.expand_addresses(function);
  });
  Retargeting(kernel, variables).run();
  variables.finish();

  module.setDataLayout(machine.createDataLayout());
  module.setTargetTriple(machine.getTargetTriple());
  module.setModuleInlineAsm("");
  for (NamedMDNode& metadata : make_early_inc_range(module.named_metadata())) metadata.eraseFromParent();
  for (Function& function : make_early_inc_range(module))
    if (function.isDeclaration() && function.use_empty()) function.eraseFromParent();
  return variables.extra_group_bytes();
}

}  // namespace tercel::cuda
