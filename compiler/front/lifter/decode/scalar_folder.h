// Works out what a scalar instruction gives for constant inputs, by its own row.
#pragma once

#include <map>

#include "compiler/front/lifter/decode/instruction.h"

namespace tercel::lifter {

class ScalarFolder {
 public:
  using Constants = std::map<unsigned, uint32_t>;  // by register, with scc_register among them

  // What is known after the instruction of its first operand and of SCC. Nothing if it is not the ALU's.
  const Constants& fold(const Instruction& instruction, const std::string& text, const Constants& inputs);

 private:
  std::map<std::pair<std::string, Constants>, Constants> known_;
};

}  // namespace tercel::lifter
