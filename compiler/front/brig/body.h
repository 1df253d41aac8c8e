// Translates one kernel or function: its registers, operands, variables and branches.
#pragma once

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/NoFolder.h>

#include "compiler/front/brig/program.h"
#include "compiler/support.h"

namespace tercel::brig {

using llvm::Value;
using Values = llvm::ArrayRef<Value*>;
namespace intrinsic = llvm::Intrinsic;

// It folds nothing, so that types that do not fit reach the verifier and not the folder.
class Body : public llvm::IRBuilder<llvm::NoFolder> {
 public:
  Body(Program& program, const Symbol& symbol, llvm::Function& function);

  // Takes the next instruction in hand, past any labels and directives. After the last it gives false, and
  // the caller must finish().
  bool advance();
  void finish();
  const std::string& routine_name() const { return routine_.name; }

  llvm::Type* type_of(Type type);
  llvm::Type* result_type() { return type_of(it.type); }

  // These concern the operands of `it`.
  const Entry& operand(size_t index) const;
  Value* read(size_t index, Type type) { return read(operand(index), type); }
  Value* read(const Entry& operand, Type type);
  void write(const Entry& operand, Type type, Value* value);
  std::vector<Entry> elements(size_t index) const;  // of a list; another operand is a list of one
  uint64_t number(size_t index, uint64_t end) const;
  Value* address(size_t index);
  Value* variable_at(uint32_t offset);

  // These give null, as a row with no result does.
  Value* branch(Value* condition, size_t label);  // a null condition always holds
  Value* branch_by_index(Value* index);
  Value* call(Value* index);  // null unless it chooses from a list
  Value* leave();

  // Emits a loop that runs `step` until the value that it returns is true.
  void repeat(llvm::function_ref<Value*()> step);

  Value* call_intrinsic(llvm::Type* result, llvm::Intrinsic::ID id, Values arguments = {}) {
    return CreateIntrinsic(result, id, arguments);
  }
  unsigned lanes_of(Value* vector) const;

  Program& program;
  Instruction it{};  // the instruction in hand

 private:
  void define(const Entry& variable);
  Value* allocate(llvm::Type* type, uint64_t alignment);
  llvm::AllocaInst* register_for(const Entry& operand, Type type);
  llvm::BasicBlock* new_block();
  Value* go_on_in(llvm::BasicBlock* block);
  llvm::BasicBlock* block_of(const Entry& label);

  // Ends the block with a switch over the entries of a list operand. An index past them traps.
  void choose(Value* index, size_t list, llvm::function_ref<llvm::BasicBlock*(const Entry&)> block_for);

  const Module& module_;
  const Routine routine_;
  llvm::Function& function_;
  llvm::IRBuilder<> entry_;  // the block of the allocas
  llvm::BasicBlock* start_;  // the block after it
  size_t next_statement_ = 0;
  Value* private_block_ = nullptr;
  std::map<uint32_t, llvm::AllocaInst*> registers_;
  std::map<uint32_t, Value*> variables_;  // by their entries' offsets, as the labels are
  std::map<uint32_t, llvm::BasicBlock*> labels_;
};

}  // namespace tercel::brig
