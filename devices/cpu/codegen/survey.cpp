#include "devices/cpu/codegen/survey.h"

#include <llvm/IR/PatternMatch.h>

#include <cmath>

#include "compiler/passes/passes.h"
#include "compiler/support.h"

namespace tercel::cpu {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

// Rough cycles, for one lane or for one instruction.
constexpr double gather_cost = 1.3, scatter_cost = 2, scalar_access_cost = 0.5;
constexpr double vector_cost = 0.5, scalar_cost = 0.35, division_factor = 10;
constexpr double iterations = 8, divergent_lanes_busy = 0.5;

constexpr unsigned max_depth = 8, max_unrolled_size = 48;

// How much a value grows in each iteration, if that is a constant. It is a guess that ignores wrapping.
std::optional<int64_t> step_of(const Value* value, const Loop& loop, unsigned depth = 0) {
  if (loop.isLoopInvariant(value)) return 0;
  if (depth == max_depth) return std::nullopt;
  const auto& instruction = cast<Instruction>(*value);
  auto scaled = [&](const Value* part, int64_t factor) {
    return step_of(part, loop, depth + 1).transform([&](int64_t step) { return step * factor; });
  };
  auto sum = [](std::optional<int64_t> a, std::optional<int64_t> b) {
    return a && b ? std::optional(*a + *b) : std::nullopt;
  };

  Value *left = nullptr, *right = nullptr;
  const APInt* constant = nullptr;
  if (auto* phi = dyn_cast<PHINode>(value);
      phi && phi->getParent() == loop.getHeader() && loop.getLoopLatch()) {
    Value* next = phi->getIncomingValueForBlock(loop.getLoopLatch());
    if (match(next, m_Add(m_Specific(phi), m_APInt(constant))) ||
        match(next, m_PtrAdd(m_Specific(phi), m_APInt(constant))))
      return constant->trySExtValue();
  }
  if (isa<SExtInst, ZExtInst, TruncInst>(value)) return scaled(instruction.getOperand(0), 1);
  if (match(value, m_AddLike(m_Value(left), m_Value(right)))) return sum(scaled(left, 1), scaled(right, 1));
  if (match(value, m_Shl(m_Value(left), m_APInt(constant))) && constant->ult(8))
    return scaled(left, 1 << constant->getZExtValue());

  auto* element = dyn_cast<GetElementPtrInst>(value);
  const DataLayout& layout = instruction.getDataLayout();
  SmallMapVector<Value*, APInt, 4> indices;
  APInt offset(element ? layout.getIndexTypeSizeInBits(element->getType()) : 1, 0);
  if (!element || !element->collectOffset(layout, offset.getBitWidth(), indices, offset)) return std::nullopt;
  std::optional<int64_t> step = scaled(element->getPointerOperand(), 1);
  for (auto& [index, scale] : indices) step = sum(step, scaled(index, scale.getSExtValue()));
  return step;
}

}  // namespace

Survey::Survey(Function& function, const LaneLayout& layout)
    : function_(function),
      layout_(layout),
      data_layout_(function.getDataLayout()),
      shapes_(function, layout_, data_layout_),
      loops_(DominatorTree(function)) {}

bool Survey::diverges(const Loop& loop) const {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  const Schedule& schedule = shapes_.schedule();
  return any_of(exiting,
                [&](BasicBlock* block) { return schedule.steps()[schedule.index_of(block)].diverges; });
}

bool Survey::has_rows(const Value* address) const {
  auto* element = dyn_cast<GetElementPtrInst>(address);
  if (!element) return shapes_.of(address).has_rows();
  return has_rows(element->getPointerOperand()) &&
         all_of(element->indices(), [&](const Value* index) { return shapes_.of(index).has_rows(); });
}

bool Survey::is_scattered(const Instruction& instruction) const {
  const Value* address = getLoadStorePointerOperand(&instruction);
  return address && !has_rows(address);
}

bool Survey::walks(const Instruction& instruction, const Loop& loop) const {
  return is_scattered(instruction) && getLoadStoreAddressSpace(&instruction) != private_as &&
         step_of(getLoadStorePointerOperand(&instruction), loop) ==
             static_cast<int64_t>(data_layout_.getTypeStoreSize(getLoadStoreType(&instruction)));
}

unsigned Survey::words_in(const Value& value) const {
  return value.getType()->isSized() ? divideCeil(data_layout_.getTypeSizeInBits(value.getType()), 32) : 0;
}

bool Survey::prefers_scalar() const {
  double wide = 0, scalar = 0;
  bool has_uneven_walk = false;
  for (BasicBlock& block : function_) {
    const Loop* loop = loops_.getLoopFor(&block);
    const bool is_uneven = loop && diverges(*loop);
    const double runs = std::pow(iterations, loops_.getLoopDepth(&block));
    const double wave_runs = is_uneven ? runs / divergent_lanes_busy : runs;
    for (Instruction& instruction : block) {
      if (isa<PHINode, CastInst, GetElementPtrInst>(instruction)) continue;
      has_uneven_walk |= is_uneven && walks(instruction, *loop);
      if (is_scattered(instruction)) {
        wide += wave_runs * (isa<LoadInst>(instruction) ? gather_cost : scatter_cost);
        scalar += runs * scalar_access_cost;
        continue;
      }
      bool divides =
          instruction.getOpcode() == Instruction::FDiv || intrinsic_of(instruction) == Intrinsic::sqrt;
      double effort = divides ? division_factor : 1;
      wide += wave_runs * effort * vector_cost * std::max(words_in(instruction), 1U) / layout_.simd.lanes;
      scalar += runs * effort * scalar_cost;
    }
  }
  return has_uneven_walk && scalar < wide;
}

unsigned Survey::register_pressure() const {
  DenseMap<const Value*, unsigned> position;
  DenseMap<const Loop*, unsigned> loop_end;
  std::vector<const Instruction*> order;
  unsigned deepest = 0;
  for (const Schedule::Step& step : shapes_.schedule().steps()) {
    for (const Instruction& instruction : *step.block) {
      position[&instruction] = order.size();
      order.push_back(&instruction);
    }
    for (const Loop* loop = loops_.getLoopFor(step.block); loop; loop = loop->getParentLoop())
      loop_end[loop] = order.size() - 1;
    deepest = std::max(deepest, loops_.getLoopDepth(step.block));
  }

  // A value that is only carried past the innermost loops can wait in memory.
  auto is_hot = [&](const Instruction* it) { return loops_.getLoopDepth(it->getParent()) == deepest; };
  std::vector<int> change(order.size() + 1);
  for (const Instruction* value : order) {
    if (shapes_.of(value).has_rows() || isa<GetElementPtrInst, CmpInst>(value)) continue;
    unsigned first = order.size(), last = 0;
    for (const User* user : value->users()) {
      const auto* at = cast<Instruction>(user);
      if (!is_hot(at)) continue;
      const Loop* loop = loops_.getLoopFor(at->getParent());
      bool lasts =
          loop && (!loop->contains(value) || (isa<PHINode>(at) && at->getParent() == loop->getHeader()));
      first = position.lookup(value);
      last = std::max(last, lasts ? loop_end.lookup(loop) : position.lookup(at));
    }
    if (first >= last) continue;
    change[first] += words_in(*value);
    change[last] -= words_in(*value);
  }
  int live = 0, peak = 0;
  for (auto [index, instruction] : enumerate(order)) {
    live += change[index];
    if (is_hot(instruction)) peak = std::max(peak, live);
  }
  return peak;
}

SmallVector<std::pair<Loop*, unsigned>> Survey::loops_to_unroll() const {
  SmallVector<std::pair<Loop*, unsigned>> found;
  for (Loop* loop : loops_.getLoopsInPreorder()) {
    if (!loop->isInnermost() || diverges(*loop)) continue;
    unsigned size = 0, count = 0;
    bool writes = false;
    for (BasicBlock* block : loop->blocks())
      for (Instruction& instruction : *block) {
        ++size;
        writes |= instruction.mayWriteToMemory();
        if (!isa<LoadInst>(instruction) || !walks(instruction, *loop)) continue;
        // Small elements are gathered a word at a time, and others loaded 16 bytes at a time.
        uint64_t bytes = data_layout_.getTypeStoreSize(instruction.getType());
        count = std::max<unsigned>(count, (bytes < 4 ? 4 : 16) / bytes);
      }
    if (count > 1 && !writes && size <= max_unrolled_size) found.emplace_back(loop, count);
  }
  return found;
}

}  // namespace tercel::cpu
