#include "compiler/lifter/routine.h"

#include <llvm/IR/Module.h>

#include "compiler/lifter/recover.h"
#include "compiler/lifter/rows.h"
#include "compiler/support.h"

namespace tercel::lifter {
namespace {

using llvm::BasicBlock, llvm::SmallVector, llvm::StringRef, llvm::Type, llvm::Value;

constexpr int max_flat_loads_in_line = 48;

// The calling convention. Every other register is either kept by the callee or dead after the call, so the
// caller goes on with its own.
constexpr unsigned return_address = 30;
constexpr unsigned scalar_arguments = 34;  // up to the stack and frame pointers
constexpr unsigned vector_arguments = 32;  // and results

SmallVector<unsigned> argument_registers() {
  SmallVector<unsigned> registers{exec, exec + 1};
  llvm::append_range(registers, llvm::seq(scalar_arguments));
  llvm::append_range(registers, llvm::seq<unsigned>(first_vgpr, first_vgpr + vector_arguments));
  return registers;
}

// The private memory and EXEC's shadow come before the registers.
constexpr unsigned first_register_argument = 2;

llvm::FunctionType* routine_type(llvm::LLVMContext& context) {
  Type* word = Type::getInt32Ty(context);
  SmallVector<Type*> parameters{llvm::PointerType::get(context, private_as), Type::getInt1Ty(context)};
  parameters.append(argument_registers().size(), word);
  return llvm::FunctionType::get(llvm::StructType::get(context, SmallVector<Type*>(vector_arguments, word)),
                                 parameters, false);
}

class Routine {
 public:
  Routine(Machine& machine, const Listing& listing)
      : machine_(machine), listing_(listing), function_(*machine.GetInsertBlock()->getParent()) {
    for (uint64_t start : listing.block_starts)
      blocks_[start] = BasicBlock::Create(machine.getContext(), "", &function_);
  }

  Status lift(uint64_t entry) {
    machine_.CreateBr(blocks_.at(entry));
    for (auto [start, block] : blocks_) {
      machine_.SetInsertPoint(block);
      machine_.mark(marker::block, machine_.getVoidTy(), {machine_.active()});
      for (uint64_t address = start; !machine_.GetInsertBlock()->getTerminator();) {
        const Decoded& decoded = listing_.instructions.at(address);
        if (Status lifted = lift(decoded); !lifted)
          return fail(lifted.error().kind, "cannot lift `{}` at {:#x}: {}", decoded.text, address,
                      lifted.error().message);
        address = decoded.next;
        if (!machine_.GetInsertBlock()->getTerminator() && blocks_.contains(address))
          machine_.CreateBr(blocks_.at(address));
      }
    }
    return {};
  }

 private:
  Status lift(const Decoded& decoded) {
    machine_.next_address = decoded.next;
    for (const Instruction& instruction : decoded.halves) {
      machine_.begin(instruction);
      if (decoded.target || !decoded.falls_through) return leave_block(decoded);
      if (instruction.name == "s_swappc_b64")
        call(machine_.operand(1), &machine_.operand(0));
      else if (const Handler* handler = immortal<Table>().find(instruction.name))
        (*handler)(machine_);
      else
        machine_.refuse("the instruction has no known meaning");
      TRY(machine_.end());
    }
    machine_.commit();
    return {};
  }

  Status leave_block(const Decoded& decoded) {
    StringRef name = machine_.instruction->name;
    bool is_kernel = function_.getReturnType()->isVoidTy();
    if (machine_.indexed_operands) machine_.refuse("registers are still being indexed");
    if (decoded.target && !decoded.falls_through) {
      machine_.CreateBr(blocks_.at(*decoded.target));
    } else if (decoded.target) {
      branch(name.drop_front(StringRef("s_cbranch_").size()), blocks_.at(*decoded.target),
             blocks_.at(decoded.next));
    } else if (name == "s_endpgm" && is_kernel) {
      machine_.CreateRetVoid();
    } else if (name == "s_setpc_b64" && !is_kernel) {
      // Through any other register it is a tail call.
      if (machine_.operand(0).first != return_address) call(machine_.operand(0), nullptr);
      SmallVector<Value*> results;
      for (unsigned i = 0; i < vector_arguments; ++i) results.push_back(machine_.get(first_vgpr + i));
      machine_.CreateAggregateRet(results.data(), results.size());
    } else if (name == "s_trap" || name == "s_code_end") {
      machine_.CreateIntrinsic(llvm::Intrinsic::trap, {});
      machine_.CreateUnreachable();
    } else {
      machine_.refuse(is_kernel ? "a kernel cannot return" : "a function cannot end the wave");
    }
    return machine_.end();
  }

  void branch(StringRef test, BasicBlock* target, BasicBlock* next) {
    auto any = [&](unsigned mask) {
      return machine_.CreateIsNotNull(machine_.ballot(machine_.shadow(mask)));
    };
    Value* condition = test.starts_with("scc")    ? machine_.scc()
                       : test.starts_with("vcc")  ? any(vcc)
                       : test.starts_with("exec") ? any(exec)
                                                  : nullptr;
    if (!condition) return machine_.refuse("the condition has no known meaning");
    if (!test.ends_with("1") && !test.ends_with("nz")) std::swap(target, next);
    target == next ? machine_.CreateBr(next) : machine_.CreateCondBr(condition, target, next);
  }

  void call(const Operand& callee, const Operand* link) {
    Value* image = machine_.CreatePtrToInt(machine_.environment.image, machine_.getInt64Ty());
    Value* address = machine_.CreateSub(machine_.read(callee, U64::kind), image);
    if (link) machine_.write(*link, machine_.getInt64(machine_.next_address));
    machine_.commit();

    llvm::FunctionType* type = routine_type(machine_.getContext());
    SmallVector<Value*> arguments{
        address, machine_.scratch ? machine_.scratch : llvm::PoisonValue::get(type->getParamType(0))};
    arguments.push_back(machine_.active());
    for (unsigned index : argument_registers()) arguments.push_back(machine_.get(index));
    Value* results = machine_.mark(unresolved_call, type->getReturnType(), arguments);
    for (unsigned i = 0; i < vector_arguments; ++i)
      machine_.set(first_vgpr + i, machine_.CreateExtractValue(results, i));
    machine_.commit();
  }

  Machine& machine_;
  const Listing& listing_;
  llvm::Function& function_;
  std::map<uint64_t, BasicBlock*> blocks_;
};

}  // namespace

llvm::Function* declare_routine(llvm::Module& module, uint64_t address) {
  auto* function = llvm::Function::Create(routine_type(module.getContext()), llvm::Function::InternalLinkage,
                                          fmt::format("function.{:x}", address), module);
  function->setConvergent();
  function->setDoesNotThrow();
  for (auto [position, index] : llvm::enumerate(argument_registers()))
    if (index < scalar_count)
      function->addParamAttr(first_register_argument + position, llvm::Attribute::InReg);
  return function;
}

void receive_arguments(Machine& machine, llvm::Function& function) {
  machine.scratch = function.getArg(0);
  machine.set_shadow(exec, function.getArg(1));
  for (auto [position, index] : llvm::enumerate(argument_registers()))
    machine.set(index, function.getArg(first_register_argument + position));
  machine.commit();
}

Status lift_routine(Machine& machine, const Listing& listing, uint64_t entry) {
  llvm::Function& function = *machine.GetInsertBlock()->getParent();
  current_machine = &machine;
  machine.has_many_flat_loads =
      llvm::count_if(llvm::make_second_range(listing.instructions), [](const Decoded& it) {
        return it.text.starts_with("flat_load_");
      }) > max_flat_loads_in_line;
  TRY(Routine(machine, listing).lift(entry));
  machine.promote_variables();
  recover(function);
  return {};
}

}  // namespace tercel::lifter
