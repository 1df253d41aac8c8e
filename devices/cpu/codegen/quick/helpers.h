// The functions that quick code calls. Each does one instruction's work, and takes the address of the result,
// if there is one, and then those of the operands. A phi's helper copies one value.
#pragma once

#include <unordered_map>

#include "devices/cpu/codegen/x86/link.h"
#include "devices/cpu/codegen/x86/machine.h"

namespace tercel::cpu {

// Whether the operand is part of the operation, and so is not passed.
bool is_built_into_helper(const llvm::Use& operand);

// Those of one kernel. Their code is kept for the next, in a HelperTable.
class Helpers {
 public:
  explicit Helpers(const Machine& machine) : machine_(machine) {}

  // Numbers count up from 0. The instruction must last until compile().
  size_t number_for(llvm::Instruction& instruction);

  // Consumes the instructions' module, and gives the helpers by number.
  Result<std::vector<Ref<const Piece>>> compile(llvm::Module& module) const;

 private:
  const Machine& machine_;
  std::vector<llvm::Instruction*> examples_;         // by number
  std::unordered_multimap<size_t, size_t> numbers_;  // by hash
};

}  // namespace tercel::cpu
