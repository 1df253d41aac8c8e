#include "compiler/workarounds/x86_backend.h"

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/PassInfo.h>

#include "compiler/workarounds/switch.h"

namespace tercel::workarounds {
namespace {

using namespace llvm;

// Selection clears a mask's upper bits with a narrow move, and the register allocator may drop that as a
// copy. A masked store then writes past its row. An AND of the mask with itself does the same job, and stays.
class KeepMaskMoves final : public MachineFunctionPass {
 public:
  KeepMaskMoves() : MachineFunctionPass(id_) {}

  bool runOnMachineFunction(MachineFunction& function) override {
    const TargetInstrInfo& instructions = *function.getSubtarget().getInstrInfo();
    bool changed = false;
    for (MachineBasicBlock& block : function)
      for (MachineInstr& move : block) {
        // LLVM does not install x86's opcodes, so they go by name: KMOVBkk becomes KANDBkk.
        StringRef form = instructions.getName(move.getOpcode());
        if (!form.consume_front("KMOV") || !form.drop_front().starts_with("kk")) continue;
        const std::string name = ("KAND" + form.take_front(3)).str();
        auto opcodes = seq(instructions.getNumOpcodes());
        move.setDesc(instructions.get(
            *find_if(opcodes, [&](unsigned opcode) { return instructions.getName(opcode) == name; })));
        MachineOperand source = move.getOperand(1);
        move.getOperand(1).setIsKill(false);
        move.addOperand(source);
        changed = true;
      }
    return changed;
  }

 private:
  static inline char id_ = 0;
};

}  // namespace

void X86Backend::add(Pass* pass) {
  const AnalysisID id = pass->getPassID();
  // It only shortens encodings, and can delete the instruction that sets a mask which is still needed.
  if (const PassInfo* info = Pass::lookupPassInfo(id);
      info && info->getPassArgument() == "x86-compress-evex" && is_on("compress-evex")) {
    delete pass;
    return;
  }
  legacy::PassManager::add(pass);
  if (id == &FinalizeISelID && is_on("mask-move")) legacy::PassManager::add(new KeepMaskMoves);
}

}  // namespace tercel::workarounds
