// A buffer intrinsic in bitcode is lifted as the instruction that it stands for, so the two agree at every
// edge. Its operands are put in registers as they are, even if a scalar one differs from lane to lane.

#include <llvm/ADT/StringExtras.h>

#include "compiler/front/lifter/lifter.h"
#include "compiler/front/lifter/routine.h"
#include "compiler/front/lifter/rows/values.h"
#include "compiler/passes/passes.h"

namespace tercel::lifter {
namespace {

using llvm::CallInst, llvm::Function, llvm::StringRef, llvm::Type, llvm::Value;

// The instruction's operands are v[2:…], v[0:1], s[0:3] and s4.
constexpr unsigned data_register = first_vgpr + 2, wave_offset_register = 4;
// In the last argument: glc or sc0, sc1, and volatile.
constexpr uint64_t coherent_bits = 1 | 16 | uint64_t{1} << 31;

struct BufferCall {
  std::string instruction;
  bool has_index = false;
  unsigned data_arguments = 0;  // these come before the descriptor
  unsigned bits = 0;            // of each
};

// What follows "buffer_load_" or "buffer_store_".
std::string size_name(unsigned bits, bool stores) {
  if (bits == 8 || bits == 16) return fmt::format("{}{}", stores ? 'b' : 'u', bits);
  return fmt::format("b{}", bits);
}

std::string atomic_name(StringRef operation, Type* type, unsigned bits) {
  if (operation != "fadd") return operation.str() + (bits == 64 ? "_x2" : "");
  if (!type->isVectorTy()) return fmt::format("add_f{}", bits);
  return type->getScalarType()->isHalfTy() ? "pk_add_f16" : "pk_add_bf16";
}

std::optional<BufferCall> read_call(const CallInst& call) {
  if (call.getIntrinsicID() == llvm::Intrinsic::not_intrinsic) return {};
  StringRef name = llvm::Intrinsic::getBaseName(call.getIntrinsicID());
  BufferCall found{.has_index = name.consume_front("llvm.amdgcn.struct.")};
  if (!found.has_index && !name.consume_front("llvm.amdgcn.raw.")) return {};
  name.consume_front("ptr.");
  const bool stores = name == "buffer.store", loads = name == "buffer.load" || name == "atomic.buffer.load";
  if (!stores && !loads && !name.consume_front("buffer.atomic.")) return {};
  Type* type = stores ? call.getArgOperand(0)->getType() : call.getType();
  if (type->isAggregateType() || type->isPtrOrPtrVectorTy()) return {};
  found.bits = type->getPrimitiveSizeInBits();
  found.data_arguments = loads ? 0 : name == "cmpswap" ? 2 : 1;
  found.instruction =
      loads || stores ? fmt::format("buffer_{}_{}", stores ? "store" : "load", size_name(found.bits, stores))
                      : "buffer_atomic_" + atomic_name(name, type, found.bits);
  return found;
}

Listing listing_of(const BufferCall& form, const CallInst& call) {
  const unsigned words = llvm::divideCeil(form.bits, 32) * std::max(form.data_arguments, 1U);
  const uint64_t policy =
      llvm::cast<llvm::ConstantInt>(call.getArgOperand(call.arg_size() - 1))->getZExtValue();
  // An atomic with glc gives the old value.
  const bool glc = form.data_arguments ? !call.getType()->isVoidTy() : (policy & coherent_bits) != 0;
  const std::string text =
      fmt::format("{} v[2:{}], {}, s[0:3], s4 {}offen{}", form.instruction, 1 + words,
                  form.has_index ? "v[0:1]" : "v0", form.has_index ? "idxen " : "", glc ? " glc" : "");
  Listing listing;
  listing.instructions[0] = Decoded::read(0, 1, text);
  listing.instructions[1] = Decoded::read(1, 2, "s_endpgm");
  return listing;
}

Status lift(const BufferCall& form, const CallInst& call, Function& function,
            const Environment& environment) {
  Machine machine(function, environment);
  current_machine = &machine;
  machine.set_shadow(exec, machine.getTrue());
  const unsigned words = llvm::divideCeil(form.bits, 32);
  llvm::Argument* argument = function.arg_begin();
  auto give = [&](unsigned first, unsigned count) {
    for (auto [i, word] : llvm::enumerate(machine.split(argument++, count))) machine.set(first + i, word);
  };
  for (unsigned i = 0; i < form.data_arguments; ++i) give(data_register + i * words, words);
  give(0, 4);
  if (form.has_index) give(first_vgpr, 1);
  give(first_vgpr + form.has_index, 1);
  give(wave_offset_register, 1);
  return lift_routine(machine, listing_of(form, call), [&](const Decoded&) {
    if (call.getType()->isVoidTy())
      machine.CreateRetVoid();
    else
      machine.CreateRet(machine.read_as({.kind = Operand::registers, .first = data_register, .count = words},
                                        call.getType()));
  });
}

}  // namespace

void lift_buffer_intrinsics(KernelIr& kernel, std::string_view target) {
  const Result<Environment> environment = bitcode_environment(kernel, target);
  if (!environment) return;
  llvm::SmallVector<std::pair<CallInst*, BufferCall>> found;
  for (Function& function : *kernel.module)
    for (CallInst* call : all<CallInst>(function))
      if (std::optional<BufferCall> form = read_call(*call)) found.emplace_back(call, std::move(*form));
  for (auto& [call, form] : found) {
    auto* function =
        Function::Create(call->getFunctionType(), Function::InternalLinkage, "buffer", *kernel.module);
    if (lift(form, *call, *function, *environment))
      replace(*call, llvm::IRBuilder<>(call).CreateCall(function, llvm::to_vector_of<Value*>(call->args())));
    else
      function->eraseFromParent();
  }
}

}  // namespace tercel::lifter
