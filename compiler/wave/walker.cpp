#include "compiler/wave/walker.h"

namespace tercel {

using namespace llvm;

class Walker::Walk {
 public:
  Walk(Walker& generator, IRBuilderBase& builder, const Schedule& schedule)
      : generator_(generator), builder_(builder), schedule_(schedule), blocks_(schedule.size()) {}

  Status run(ArrayRef<Span> spans, const Mask& starting) {
    declare(spans, starting);
    builder_.CreateBr(blocks_[0].run);
    for (Span span : spans) {
      Mask active = enter(span.first);
      TRY(generator_.emit(span, active));
      TRY(leave(span.last, active));
    }
    generator_.begin(end_);
    return {};
  }

 private:
  struct Block {
    BasicBlock *test = nullptr, *run = nullptr;
    SmallVector<AllocaInst*, 2> arrivals;  // the lanes that wait for it, unless it shares another's mask
    Mask mask;
    SmallVector<unsigned, 2> anchored;
  };

  BasicBlock* new_block() {
    return BasicBlock::Create(builder_.getContext(), "", builder_.GetInsertBlock()->getParent());
  }

  void declare(ArrayRef<Span> spans, const Mask& starting) {
    std::vector<unsigned> span_start;  // of each step
    for (auto [first, last] : spans) {
      span_start.resize(last + 1, first);
      const Schedule::Step& step = schedule_.steps()[first];
      Block& block = blocks_[first];
      if (step.is_tested) block.test = new_block();
      block.run = new_block();
      if (first == 0) continue;
      if (step.mask_from == first)
        for (Value* part : starting) block.arrivals.push_back(generator_.new_variable(part->getType()));
      blocks_[span_start[step.anchor]].anchored.push_back(first);
    }
    end_ = new_block();
    blocks_[0].mask = starting;
  }

  Mask arrived(const Block& block) {
    Mask lanes;
    for (AllocaInst* part : block.arrivals)
      lanes.push_back(builder_.CreateLoad(part->getAllocatedType(), part));
    return lanes;
  }

  BasicBlock* destination(Schedule::Jump jump) const {
    if (jump.target == schedule_.size()) return end_;
    const Block& block = blocks_[jump.target];
    return jump.tested && block.test ? block.test : block.run;
  }

  // Returns the lanes that run the step.
  Mask enter(unsigned index) {
    Block& block = blocks_[index];
    if (block.test) {
      generator_.begin(block.test);
      builder_.CreateCondBr(generator_.any(arrived(block)), block.run, destination(schedule_.around(index)));
    }
    generator_.begin(block.run);
    block.mask = block.arrivals.empty() ? blocks_[schedule_.steps()[index].mask_from].mask : arrived(block);
    // Nothing is carried over from an earlier iteration.
    for (unsigned later : block.anchored) {
      for (AllocaInst* part : blocks_[later].arrivals)
        builder_.CreateStore(Constant::getNullValue(part->getAllocatedType()), part);
      for (PHINode& phi : schedule_.steps()[later].block->phis()) generator_.forget_phi(phi);
    }
    return block.mask;
  }

  void send(const Mask& lanes, BasicBlock* from, BasicBlock* to) {
    const unsigned index = schedule_.index_of(to);
    const bool blends = schedule_.steps()[index].blends;
    generator_.write_phis(from, to, blends ? lanes : Mask());
    const Block& block = blocks_[index];
    const Mask earlier = blends ? arrived(block) : Mask();
    for (auto [i, part] : enumerate(block.arrivals))
      builder_.CreateStore(blends ? builder_.CreateOr(earlier[i], lanes[i]) : lanes[i], part);
  }

  Status leave(unsigned index, const Mask& active) {
    Instruction* terminator = schedule_.steps()[index].block->getTerminator();
    if (auto* branch = dyn_cast<BranchInst>(terminator)) {
      follow(*branch, index, active);
    } else if (auto* exit = dyn_cast<ReturnInst>(terminator)) {
      if (Value* value = exit->getReturnValue()) generator_.write_result(value, active);
      builder_.CreateBr(destination(schedule_.after(index)));
    } else if (isa<UnreachableInst>(terminator)) {
      generator_.emit_unreachable();
    } else {
      return fail(Errc::not_supported, "it leaves a block by `{}`", terminator->getOpcodeName());
    }
    return {};
  }

  void follow(BranchInst& branch, unsigned index, const Mask& active) {
    auto go_together = [&](BasicBlock* to) {
      send(active, branch.getParent(), to);
      builder_.CreateBr(destination(schedule_.along(index, schedule_.index_of(to))));
    };
    if (branch.isUnconditional()) return go_together(branch.getSuccessor(0));
    if (schedule_.steps()[index].diverges) {
      Mask lanes = generator_.lanes_where(branch.getCondition(), active);
      send(lanes, branch.getParent(), branch.getSuccessor(0));
      for (auto [part, whole] : zip_equal(lanes, active)) part = builder_.CreateXor(whole, part);
      send(lanes, branch.getParent(), branch.getSuccessor(1));
      builder_.CreateBr(destination(schedule_.after(index)));
      return;
    }
    BasicBlock* sides[] = {new_block(), new_block()};
    builder_.CreateCondBr(generator_.agreed(branch.getCondition()), sides[0], sides[1]);
    for (unsigned side : {0, 1}) {
      generator_.begin(sides[side]);
      go_together(branch.getSuccessor(side));
    }
  }

  Walker& generator_;
  IRBuilderBase& builder_;
  const Schedule& schedule_;
  std::vector<Block> blocks_;  // by the first step of a span
  BasicBlock* end_ = nullptr;
};

Status Walker::walk(IRBuilderBase& builder, const Schedule& schedule, ArrayRef<Span> spans,
                    const Mask& starting) {
  return Walk(*this, builder, schedule).run(spans, starting);
}

}  // namespace tercel
