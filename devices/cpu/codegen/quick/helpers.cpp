#include "devices/cpu/codegen/quick/helpers.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/ModuleSlotTracker.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/emit/lane_loops.h"
#include "devices/cpu/codegen/emit/vectorize.h"
#include "devices/cpu/codegen/quick/helper_table.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

bool is_copy(const Instruction& instruction) { return isa<PHINode, FreezeInst>(instruction); }

// What tells an operand from that of another operation.
const void* identity_of(const Use& operand) {
  return is_built_into_helper(operand) ? static_cast<const void*>(operand.get()) : operand->getType();
}

size_t hash_operation(const Instruction& instruction) {
  hash_code hash = hash_value(instruction.getType());
  if (is_copy(instruction)) return hash;
  for (const Use& operand : instruction.operands()) hash = hash_combine(hash, identity_of(operand));
  return hash_combine(hash, instruction.getOpcode());
}

bool is_same_operation(const Instruction& a, const Instruction& b) {
  if (is_copy(a) || is_copy(b)) return is_copy(a) && is_copy(b) && a.getType() == b.getType();
  return a.isSameOperationAs(&b) &&
         equal(map_range(a.operands(), identity_of), map_range(b.operands(), identity_of));
}

// The instruction with no flags, and with `pass(type)` for each operand that is passed.
Instruction* bare_operation(const Instruction& example, function_ref<Value*(Type*)> pass) {
  if (is_copy(example)) return new FreezeInst(pass(example.getType()));
  Instruction* operation = example.clone();
  operation->dropPoisonGeneratingAnnotations();
  operation->dropUnknownNonDebugMetadata();
  operation->setDebugLoc({});
  for (const Use& operand : example.operands())
    if (!is_built_into_helper(operand))
      operation->setOperand(operand.getOperandNo(), pass(operand->getType()));
  return operation;
}

void print_body(raw_ostream& stream, const Function& function) {
  ModuleSlotTracker slots(function.getParent(), /*ShouldInitializeAllMetadata=*/false);
  stream << *function.getFunctionType();
  for (const Instruction& instruction : instructions(function)) instruction.print(stream, slots);
}

// The same text for the same operation in any kernel.
std::string describe_operation(const Instruction& example) {
  // The frame has a slot of any type, so a constant would not do for an operand that is passed.
  SmallVector<std::unique_ptr<Argument>> passed;
  const unique_value operation(bare_operation(
      example, [&](Type* type) { return passed.emplace_back(new Argument(type, "x")).get(); }));
  std::string text;
  raw_string_ostream stream(text);
  // A compound's name says nothing.
  if (Function* compound = defined_callee(example))
    print_body(stream, *compound);
  else
    stream << *operation;
  return text;
}

// LLVM moves a vector of bits well only as an integer.
Type* stored_type(Type* type) {
  const bool is_mask = type->isVectorTy() && type->isIntOrIntVectorTy(1);
  return is_mask ? IntegerType::get(type->getContext(), type->getPrimitiveSizeInBits()) : type;
}

void define_helper(const Instruction& example, StringRef name, Module& module) {
  IRBuilder<> builder(module.getContext());
  const bool has_result = !example.getType()->isVoidTy();
  const size_t passed =
      is_copy(example) ? 1 : count_if(example.operands(), std::not_fn(is_built_into_helper));
  auto* type = FunctionType::get(builder.getVoidTy(),
                                 SmallVector<Type*>(has_result + passed, builder.getPtrTy()), false);
  Function* helper = Function::Create(type, GlobalValue::ExternalLinkage, name, module);
  helper->setSection((".text." + name).str());
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", helper));

  if (is_lane_loop(example)) {
    define_lane_loop(cast<CallInst>(example), builder);
  } else {
    Argument* next = helper->arg_begin() + has_result;
    Instruction* operation = builder.Insert(bare_operation(example, [&](Type* it) {
      return builder.CreateBitCast(builder.CreateAlignedLoad(stored_type(it), next++, Align()), it);
    }));
    if (has_result)
      builder.CreateAlignedStore(builder.CreateBitCast(operation, stored_type(operation->getType())),
                                 helper->getArg(0), Align());
  }
  builder.CreateRetVoid();
  if (!defined_callee(example)) return;
  InlineFunctionInfo unused;
  std::ignore = InlineFunction(*all<CallInst>(*helper).front(), unused);
}

}  // namespace

bool is_built_into_helper(const Use& operand) {
  const auto* user = cast<Instruction>(operand.getUser());
  if (!isa<Constant, InlineAsm>(operand) || is_copy(*user)) return false;
  if (isa<Function, InlineAsm>(operand)) return true;
  if (is_lane_loop(*user)) return is_built_into_lane_loop(operand);
  const unsigned index = operand.getOperandNo();
  // Division by a constant is a product.
  return isa<UndefValue>(operand) || (user->isIntDivRem() && index == 1) ||
         !canReplaceOperandWithVariable(user, index) ||
         (intrinsic_of(*user) && isVectorIntrinsicWithScalarOpAtArg(intrinsic_of(*user), index, nullptr));
}

size_t Helpers::number_for(Instruction& instruction) {
  const size_t hash = hash_operation(instruction);
  for (auto [known, end] = numbers_.equal_range(hash); known != end; ++known)
    if (is_same_operation(*examples_[known->second], instruction)) return known->second;
  examples_.push_back(&instruction);
  return numbers_.emplace(hash, examples_.size() - 1)->second;
}

Result<std::vector<Ref<const Piece>>> Helpers::compile(Module& module) const {
  HelperTable& known = HelperTable::of(machine_.code_target);
  module.getFunction(entry_name)->setLinkage(GlobalValue::InternalLinkage);
  std::vector<Ref<const Piece>> pieces;
  auto name_of = [](size_t number) { return fmt::format("helper{}", number); };

  std::vector<std::string> descriptions;
  for (auto [number, example] : enumerate(examples_)) {
    pieces.push_back(known.find(descriptions.emplace_back(describe_operation(*example))));
    if (!pieces.back()) define_helper(*example, name_of(number), module);
  }
  if (!is_contained(pieces, nullptr)) return pieces;

  run_passes(module, "globaldce,function(instsimplify,adce)");
  machine_.adopt(module);
  const std::vector<Blob> objects = TRY(machine_.compile(module));
  const Linker linker = TRY(Linker::open(objects));
  HelperTable::Pieces added;
  for (auto [number, piece] : enumerate(pieces))
    if (!piece)
      piece = added[descriptions[number]] = std::make_shared<Piece>(TRY(linker.link(name_of(number))));
  known.add(std::move(added));
  return pieces;
}

}  // namespace tercel::cpu
