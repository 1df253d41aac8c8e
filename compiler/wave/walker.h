// Emits the control flow by which a wave follows its schedule. A code generator supplies the rest.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/wave/schedule.h"
#include "core/base/error.h"

namespace tercel {

class Walker {
 public:
  // A set of lanes, as bits or as vectors of bits.
  using Mask = llvm::SmallVector<llvm::Value*, 2>;

  // Steps that are emitted as one. Lanes enter only at the first, and leave only from the last.
  struct Span {
    unsigned first, last;
  };

  virtual ~Walker() = default;

 protected:
  // Continues from the builder's place with the spans, which cover the schedule in order. Leaves the builder
  // where the wave has finished.
  Status walk(llvm::IRBuilderBase& builder, const Schedule& schedule, llvm::ArrayRef<Span> spans,
              const Mask& starting);

  // Moves the builder to an empty block.
  virtual void begin(llvm::BasicBlock* block) = 0;
  virtual llvm::AllocaInst* new_variable(llvm::Type* type) = 0;
  virtual llvm::Value* any(const Mask& lanes) = 0;

  // Emits all but the span's first phis and its last terminator. It may put a simpler form of the same lanes
  // in `active`.
  virtual Status emit(Span span, Mask& active) = 0;

  // A branch's condition: the active lanes in which it holds, or its one value if the lanes agree.
  virtual Mask lanes_where(llvm::Value* condition, const Mask& active) = 0;
  virtual llvm::Value* agreed(llvm::Value* condition) = 0;

  // Gives the phis of `to` their values from `from`, in `lanes` only unless that is empty.
  virtual void write_phis(llvm::BasicBlock* from, llvm::BasicBlock* to, const Mask& lanes) = 0;
  // Ends the life of what an earlier iteration left in the phi.
  virtual void forget_phi(llvm::PHINode& phi) = 0;
  virtual void write_result(llvm::Value* value, const Mask& lanes) = 0;
  virtual void emit_unreachable() = 0;

 private:
  class Walk;
};

}  // namespace tercel
