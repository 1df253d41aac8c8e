#include "compiler/lifter/routine.h"

#include <llvm/IR/Module.h>

#include "compiler/lifter/recover.h"
#include "compiler/lifter/rows.h"
#include "compiler/support.h"

namespace tercel::lifter {
namespace {

using llvm::BasicBlock, llvm::SmallVector, llvm::StringRef, llvm::Type, llvm::Value;

constexpr unsigned return_address = 30;

// Accumulation registers never carry arguments or results, so each function has its own.
SmallVector<unsigned> passed_registers(const Environment& environment) {
  return llvm::to_vector(llvm::concat<const unsigned>(
      llvm::to_vector(llvm::seq<unsigned>(scalar_count)),
      llvm::to_vector(llvm::seq<unsigned>(first_vgpr, first_vgpr + environment.vector_registers))));
}

SmallVector<Value*> state_of(Machine& machine) {
  SmallVector<Value*> state{machine.active()};
  for (unsigned index : passed_registers(machine.environment)) state.push_back(machine.get(index));
  return state;
}

void set_state(Machine& machine, llvm::function_ref<Value*(unsigned position)> state) {
  machine.set_shadow(exec, state(0));
  for (auto [position, index] : llvm::enumerate(passed_registers(machine.environment)))
    machine.set(index, state(position + 1));
  machine.commit();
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
      SmallVector<Value*> state = state_of(machine_);
      machine_.CreateAggregateRet(state.data(), state.size());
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

    llvm::FunctionType* type = routine_type(machine_.getContext(), machine_.environment);
    SmallVector<Value*> arguments{
        address, machine_.scratch ? machine_.scratch : llvm::PoisonValue::get(type->getParamType(0))};
    arguments.append(state_of(machine_));
    Value* state = machine_.mark(unresolved_call, type->getReturnType(), arguments);
    set_state(machine_, [&](unsigned position) { return machine_.CreateExtractValue(state, position); });
  }

  Machine& machine_;
  const Listing& listing_;
  llvm::Function& function_;
  std::map<uint64_t, BasicBlock*> blocks_;
};

}  // namespace

llvm::FunctionType* routine_type(llvm::LLVMContext& context, const Environment& environment) {
  SmallVector<Type*> types{llvm::PointerType::get(context, private_as), Type::getInt1Ty(context)};
  types.append(passed_registers(environment).size(), Type::getInt32Ty(context));
  return llvm::FunctionType::get(llvm::StructType::get(context, llvm::ArrayRef(types).drop_front()), types,
                                 false);
}

void receive_state(Machine& machine, llvm::Function& function) {
  machine.scratch = function.getArg(0);
  set_state(machine, [&](unsigned position) { return function.getArg(position + 1); });
}

Status lift_routine(Machine& machine, const Listing& listing, uint64_t entry) {
  llvm::Function& function = *machine.GetInsertBlock()->getParent();
  current_machine = &machine;
  TRY(Routine(machine, listing).lift(entry));
  machine.promote_variables();
  recover(function);
  return {};
}

}  // namespace tercel::lifter
