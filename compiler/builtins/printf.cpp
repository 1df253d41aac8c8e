#include "compiler/builtins/printf.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/support.h"

namespace tercel {
namespace {

using namespace llvm;

constexpr uint64_t word_bytes = 4;
constexpr uint64_t unknown_string_bytes = 256;

struct Field {
  Value* value;
  uint64_t bytes;  // whole words
  bool is_string = false;
};

// For each argument that a format takes, its conversion letter or `*`.
std::string argument_kinds(StringRef format) {
  std::string kinds;
  bool in_conversion = false;
  for (char c : format) {
    if (!in_conversion) {
      in_conversion = c == '%';
    } else if (!StringRef("-+ #0123456789.vhljztL").contains(c)) {
      if (StringRef("*diouxXfFeEgGaAcspn").contains(c)) kinds += c;
      in_conversion = c == '*';
    }
  }
  return kinds;
}

std::string escape(StringRef format) {
  std::string out;
  for (char c : format)
    out += c == ':' ? "\\72" : c == '\\' ? "\\134" : c == '\n' ? "\\n" : std::string(1, c);
  return out;
}

Field field_for(IRBuilder<>& ir, Value* argument, char kind) {
  Type* type = argument->getType();
  if (kind == 's' && type->isPointerTy()) {
    StringRef literal;
    bool known = getConstantStringInfo(argument, literal);
    return {argument, known ? align_up(literal.size() + 1, word_bytes) : unknown_string_bytes, true};
  }
  const DataLayout& layout = ir.GetInsertBlock()->getDataLayout();
  if (type->isIntOrIntVectorTy() && layout.getTypeAllocSize(type) < word_bytes) {
    argument = ir.CreateSExt(argument, type->getWithNewBitWidth(32));
  }
  return {argument, align_up(layout.getTypeAllocSize(argument->getType()), word_bytes)};
}

// Fills the field. The source stops advancing at its terminator, which so pads the rest.
void copy_string(Instruction* before, const Field& field, Value* destination) {
  auto [body, index] =
      SplitBlockAndInsertSimpleForLoop(IRBuilder<>(before).getInt32(field.bytes), before->getIterator());
  IRBuilder<> ir(body->getParent(), body->getParent()->begin());
  PHINode* offset = ir.CreatePHI(ir.getInt32Ty(), 2);
  ir.SetInsertPoint(body);
  Value* c = ir.CreateLoad(ir.getInt8Ty(), ir.CreatePtrAdd(field.value, offset));
  ir.CreateStore(c, ir.CreatePtrAdd(destination, index));
  Value* next = ir.CreateAdd(offset, ir.CreateZExt(ir.CreateIsNotNull(c), ir.getInt32Ty()));
  for (BasicBlock* from : predecessors(body->getParent())) {
    offset->addIncoming(from == body->getParent() ? next : ir.getInt32(0), from);
  }
}

void lower(CallInst& call, StringRef format) {
  Module& module = *call.getModule();
  IRBuilder<> ir(&call);
  NamedMDNode* formats = module.getOrInsertNamedMetadata("llvm.printf.fmts");
  const uint32_t id = formats->getNumOperands() + 1;

  SmallVector<Field> fields = {{ir.getInt32(id), word_bytes}};
  std::string sizes;
  uint64_t record_bytes = word_bytes;
  const std::string kinds = argument_kinds(format);
  for (auto [argument, kind] : zip(drop_begin(call.args()), kinds)) {
    fields.push_back(field_for(ir, argument, kind));
    sizes += fmt::format("{}:", fields.back().bytes);
    record_bytes += fields.back().bytes;
  }
  std::string entry = fmt::format("{}:{}:{}{}", id, fields.size() - 1, sizes, escape(format));
  formats->addOperand(MDNode::get(module.getContext(), MDString::get(module.getContext(), entry)));

  FunctionCallee allocate =
      module.getOrInsertFunction("__printf_alloc", ir.getPtrTy(global_as), ir.getInt32Ty());
  Value* position = ir.CreateCall(allocate, ir.getInt32(record_bytes));
  call.replaceAllUsesWith(ir.CreateSExt(ir.CreateIsNull(position), call.getType()));
  Instruction* end = SplitBlockAndInsertIfThen(ir.CreateIsNotNull(position), &call, false);
  for (const Field& field : fields) {
    if (field.is_string) copy_string(end, field, position);
    ir.SetInsertPoint(end);
    if (!field.is_string) ir.CreateAlignedStore(field.value, position, Align(word_bytes));
    position = ir.CreatePtrAdd(position, ir.getInt64(field.bytes));
  }
  call.eraseFromParent();
}

}  // namespace

Status lower_printf(Module& module) {
  Function* function = module.getFunction("printf");
  if (!function || !function->isDeclaration()) return {};
  for (User* user : make_early_inc_range(function->users())) {
    auto* call = dyn_cast<CallInst>(user);
    if (!call || call->getCalledFunction() != function) continue;
    StringRef format;
    if (call->arg_empty() || !call->getType()->isIntegerTy() ||
        !getConstantStringInfo(call->getArgOperand(0), format)) {
      return fail(Errc::compile_failed, "the format of a printf in {} is not a string literal",
                  call->getFunction()->getName().str());
    }
    lower(*call, format);
  }
  return {};
}

}  // namespace tercel
