#include "compiler/workarounds/ptxas.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace tercel::cuda {
namespace {

using namespace llvm;

// The assembler can mistake the unpacked high half of a product for the whole, and multiply on from there.
std::string shift_for_high_half(StringRef line) {
  static const Regex* const unpack = new Regex(R"(mov\.b64[[:space:]]+\{_, (%r[0-9]+)\}, (%rd[0-9]+);)");
  return unpack->sub(R"({ .reg .b64 high; shr.u64 high, \2, 32; cvt.u32.u64 \1, high; })", line);
}

unsigned register_bits(StringRef operand) {
  return operand.starts_with("%rd")   ? 64
         : operand.starts_with("%rs") ? 16
         : operand.starts_with("%r")  ? 32
                                      : 0;
}

// A store of a register's low bits converts it instead, if a floating-point instruction wrote it.
std::string mask_before_storing(StringRef line) {
  auto [place, data] = line.split("], ");
  unsigned bits = 0;
  StringRef type = getToken(place).first.rsplit('.').second;
  if (!to_integer(type.drop_front(), bits)) return line.str();

  std::string masks;
  SmallVector<std::string> operands;
  for (StringRef operand : split(data.trim("{}; "), ", ")) {
    operands.push_back(operand.str());
    if (register_bits(operand) <= bits) continue;
    operands.back() = fmt::format("low{}", operands.size());
    masks += fmt::format(".reg .b{0} {1}; and.b{0} {1}, {2}, {3}; ", register_bits(operand), operands.back(),
                         operand.str(), maskTrailingOnes<uint64_t>(bits));
  }
  if (masks.empty()) return line.str();
  std::string list = join(operands, ", ");
  return fmt::format("\t{{ {}{}], {}; }}", masks, place.trim().str(),
                     data.starts_with("{") ? "{" + list + "}" : list);
}

}  // namespace

std::string mend_ptx(StringRef ptx) {
  std::string text;
  for (StringRef line : split(ptx, '\n')) {
    text += line.starts_with("\tst.") ? mask_before_storing(line)
            : line.contains("{_, ")   ? shift_for_high_half(line)
                                      : line.str();
    text += '\n';
  }
  return text;
}

}  // namespace tercel::cuda
