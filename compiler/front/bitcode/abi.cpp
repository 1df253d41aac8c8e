#include "compiler/front/bitcode/abi.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "compiler/passes/passes.h"
#include "compiler/support.h"

namespace tercel::bitcode {
namespace {

using namespace llvm;

// As code object 5 lays them out.
struct HiddenArguments {
  Dim3<uint32_t> whole_groups{};
  Dim3<uint16_t> group{}, remainder{};
  std::array<uint8_t, 40> offsets{};
  uint16_t dimensions = 0;
  std::array<uint8_t, 190> rest{};
};
static_assert(offsetof(HiddenArguments, dimensions) == 64 && sizeof(HiddenArguments) == 256);

// Those of the largest launch that the kernel allows, in which every group is a whole one.
HiddenArguments implied_arguments(const KernelIr& kernel) {
  HiddenArguments hidden;
  if (kernel.code_object_version < 5) return hidden;
  StringRef limits = kernel.kernel->getFnAttribute("amdgpu-max-num-workgroups").getValueAsString();
  for (unsigned d = 0; d < 3; ++d) {
    auto [limit, others] = limits.split(',');
    limits = others;
    if (limit.getAsInteger(10, hidden.whole_groups[d])) hidden.whole_groups[d] = UINT32_MAX;
    hidden.group[d] = std::max(kernel.info.required_group[d], 1U);
    if (d == 0 || hidden.group[d] > 1) hidden.dimensions = d + 1;
  }
  return hidden;
}

}  // namespace

void supply_omitted_arguments(KernelIr& kernel) {
  Module& module = *kernel.module;
  Function* pointer = Intrinsic::getDeclarationIfExists(&module, Intrinsic::amdgcn_implicitarg_ptr);
  if (!kernel.info.hidden_arguments.empty() || !pointer || pointer->use_empty()) return;
  const HiddenArguments hidden = implied_arguments(kernel);
  Constant* bytes =
      ConstantDataArray::getString(module.getContext(), text_of(std::as_bytes(std::span(&hidden, 1))), false);
  auto* variable = new GlobalVariable(module, bytes->getType(), true, GlobalValue::PrivateLinkage, bytes,
                                      "hidden_arguments", nullptr, GlobalValue::NotThreadLocal, constant_as);
  variable->setAlignment(Align(8));
  for (User* call : make_early_inc_range(pointer->users())) replace(*cast<Instruction>(call), variable);
}

Status build_buffer_descriptors(Module& module) {
  auto points_into_buffer = [](const Instruction& it) {
    return it.getType()->isPtrOrPtrVectorTy() &&
           is_contained({AMDGPUAS::BUFFER_FAT_POINTER, AMDGPUAS::BUFFER_STRIDED_POINTER},
                        it.getType()->getPointerAddressSpace());
  };
  if (any_instruction(module, points_into_buffer))
    return fail(Errc::not_supported, "its bitcode has pointers into buffers");
  for (Function& function : module)
    for (CallInst* call : all<CallInst>(function)) {
      if (!call->getCalledOperand()->getName().starts_with("llvm.amdgcn.make.buffer.rsrc")) continue;
      IRBuilder<> builder(call);
      Type* whole = builder.getInt128Ty();
      auto field = [&](Value* value, unsigned bits, unsigned first) {
        value = builder.CreateZExtOrTrunc(value, builder.getIntNTy(bits));
        return builder.CreateShl(builder.CreateZExt(value, whole), first);
      };
      Value* base = builder.CreatePtrToInt(call->getArgOperand(0), builder.getInt64Ty());
      Value* descriptor =
          builder.CreateOr({field(base, 48, 0), field(call->getArgOperand(1), 16, 48),
                            field(call->getArgOperand(2), 32, 64), field(call->getArgOperand(3), 32, 96)});
      replace(*call, builder.CreateIntToPtr(descriptor, call->getType()));
    }
  return {};
}

}  // namespace tercel::bitcode
