// Decodes the instructions that a kernel or function can reach.
#pragma once

#include <map>
#include <set>

#include "compiler/lifter/image.h"
#include "compiler/lifter/instruction.h"

namespace llvm {
class MCAsmInfo;
class MCContext;
class MCDisassembler;
class MCInstPrinter;
class MCInstrInfo;
class MCRegisterInfo;
class MCSubtargetInfo;
}  // namespace llvm

namespace tercel::lifter {

struct Decoded {
  llvm::StringRef name() const { return halves.front().name; }
  bool is_call() const {
    return name() == "s_swappc_b64" || (name() == "s_setpc_b64" && !target && !returns);
  }

  uint64_t address = 0, next = 0;
  std::string text;
  llvm::SmallVector<Instruction, 1> halves;
  unsigned results = 0;            // how many of each half's operands are written
  std::optional<uint64_t> target;  // of a branch
  bool falls_through = true;

  // CallGraph sets these.
  std::optional<uint64_t> callee;
  bool returns = false;
};

struct Listing {
  std::map<uint64_t, Decoded> instructions;
  std::set<uint64_t> block_starts;
  std::set<uint64_t> escaped;  // CallGraph sets this: the functions whose address is not just called
};

class Decoder {
 public:
  Decoder(const Image& image, llvm::StringRef processor, unsigned wave_size);
  ~Decoder();

  // Follows branches but not calls.
  Result<Listing> follow(uint64_t entry) const;

 private:
  Result<Decoded> decode(uint64_t address) const;
  Result<Decoded> decode_within(uint64_t entry, uint64_t address) const;

  const Image& image_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_;
  std::unique_ptr<llvm::MCAsmInfo> syntax_;
  std::unique_ptr<llvm::MCInstrInfo> opcodes_;
  std::unique_ptr<llvm::MCSubtargetInfo> processor_;
  std::unique_ptr<llvm::MCContext> context_;
  std::unique_ptr<llvm::MCDisassembler> disassembler_;
  std::unique_ptr<llvm::MCInstPrinter> printer_;
};

}  // namespace tercel::lifter
