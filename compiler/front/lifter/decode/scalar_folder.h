// Works out what a scalar instruction gives for constant inputs, by its own row.
#pragma once

#include <map>

#include "compiler/front/lifter/decode/decoder.h"

namespace tercel::lifter {

class ScalarFolder {
 public:
  using Constants = std::map<unsigned, uint32_t>;  // by register, with scc_register among them

  // What is known of its first operand and of SCC after an instruction of the scalar ALU.
  const Constants& fold(const Decoded& decoded, const Constants& inputs);

 private:
  std::map<std::pair<std::string, Constants>, Constants> known_;
};

}  // namespace tercel::lifter
