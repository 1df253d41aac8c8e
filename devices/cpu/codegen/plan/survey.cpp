#include "devices/cpu/codegen/plan/survey.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

#include <cmath>

#include "compiler/passes/passes.h"
#include "compiler/support.h"
#include "devices/cpu/codegen/prepare/prepare.h"

namespace tercel::cpu {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

// Rough cycles, for one lane or for one instruction.
constexpr double gather_cost = 1.3, scatter_cost = 2, scalar_access_cost = 0.5, transposed_word_cost = 0.6;
constexpr double vector_cost = 0.5, scalar_cost = 0.35, division_factor = 10;
constexpr double iterations = 8, divergent_lanes_busy = 0.5;

constexpr unsigned max_depth = 8, max_unrolled_size = 48, max_speculated_size = 300;

using Change = std::optional<int64_t>;

Change scaled(Change change, uint64_t factor) {
  return change.transform([&](uint64_t value) { return static_cast<int64_t>(value * factor); });
}

Change sum(Change a, Change b) { return a && b ? Change(static_cast<uint64_t>(*a) + *b) : std::nullopt; }

// How much an address changes, given how much its base and its indices do.
Change linear_change(const GetElementPtrInst& element, function_ref<Change(const Value*)> change_of) {
  const DataLayout& layout = element.getDataLayout();
  SmallMapVector<Value*, APInt, 4> indices;
  APInt offset(layout.getIndexTypeSizeInBits(element.getType()), 0);
  if (!element.collectOffset(layout, offset.getBitWidth(), indices, offset)) return std::nullopt;
  Change change = change_of(element.getPointerOperand());
  for (auto& [index, scale] : indices) change = sum(change, scaled(change_of(index), scale.getSExtValue()));
  return change;
}

// How much a value grows in each iteration, if that is a constant. It is a guess that ignores wrapping.
Change step_of(const Value* value, const Loop& loop, unsigned depth = 0) {
  if (loop.isLoopInvariant(value)) return 0;
  if (depth == max_depth) return std::nullopt;
  auto step = [&](const Value* part) { return step_of(part, loop, depth + 1); };

  Value *left = nullptr, *right = nullptr;
  const APInt* constant = nullptr;
  if (auto* phi = dyn_cast<PHINode>(value);
      phi && phi->getParent() == loop.getHeader() && loop.getLoopLatch()) {
    Value* next = phi->getIncomingValueForBlock(loop.getLoopLatch());
    if (match(next, m_Add(m_Specific(phi), m_APInt(constant))) ||
        match(next, m_PtrAdd(m_Specific(phi), m_APInt(constant))))
      return constant->trySExtValue();
    return step(next);
  }
  if (isa<SExtInst, ZExtInst, TruncInst, IntToPtrInst>(value))
    return step(cast<Instruction>(value)->getOperand(0));
  if (match(value, m_AddLike(m_Value(left), m_Value(right)))) return sum(step(left), step(right));
  if (match(value, m_Shl(m_Value(left), m_APInt(constant))) && constant->ult(8))
    return scaled(step(left), 1 << constant->getZExtValue());
  auto* element = dyn_cast<GetElementPtrInst>(value);
  return element ? linear_change(*element, step) : std::nullopt;
}

}  // namespace

bool moves_long_vector(const Instruction& instruction) {
  auto* type = isa<LoadInst, StoreInst>(instruction)
                   ? dyn_cast<FixedVectorType>(getLoadStoreType(&instruction))
                   : nullptr;
  return type && type->getNumElements() >= 8;
}

Survey::Survey(Function& function, const LaneLayout& layout)
    : function_(function),
      layout_(layout),
      data_layout_(function.getDataLayout()),
      shapes_(find_shapes(function, layout_, data_layout_)),
      loops_(DominatorTree(function)) {}

bool Survey::diverges(const Loop& loop) const {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  const Schedule& schedule = shapes_.schedule();
  return any_of(exiting,
                [&](BasicBlock* block) { return schedule.steps()[schedule.index_of(block)].diverges; });
}

std::optional<int64_t> Survey::lane_stride(const Value* address) const {
  if (auto* element = dyn_cast<GetElementPtrInst>(address))
    return linear_change(*element, [&](const Value* part) { return lane_stride(part); });
  const Shape shape = shapes_.of(address);
  return shape.has_rows() ? std::optional(shape.stride) : std::nullopt;
}

bool Survey::is_scattered(const Instruction& instruction) const {
  const Value* address = getLoadStorePointerOperand(&instruction);
  if (!address) return false;
  const std::optional<int64_t> stride = lane_stride(address);
  // Private arrays are yet to be interleaved.
  if (!stride || getLoadStoreAddressSpace(&instruction) == private_as) return !stride;
  return AbsoluteValue(*stride) >
         max_stride_per_element * data_layout_.getTypeStoreSize(getLoadStoreType(&instruction));
}

bool Survey::walks(const Instruction& instruction, const Loop& loop) const {
  return is_scattered(instruction) && getLoadStoreAddressSpace(&instruction) != private_as &&
         step_of(getLoadStorePointerOperand(&instruction), loop) ==
             static_cast<int64_t>(data_layout_.getTypeStoreSize(getLoadStoreType(&instruction)));
}

unsigned Survey::words_in(Type* type) const {
  return type->isSized() ? divideCeil(data_layout_.getTypeSizeInBits(type), 32) : 0;
}

unsigned Survey::deepest_loop() const {
  unsigned deepest = 0;
  for (const Loop* loop : loops_.getLoopsInPreorder()) deepest = std::max(deepest, loop->getLoopDepth());
  return deepest;
}

Survey::Costs Survey::costs() const {
  Costs costs;
  const unsigned deepest = deepest_loop();
  for (BasicBlock& block : function_) {
    const Loop* loop = loops_.getLoopFor(&block);
    const bool is_uneven = loop && diverges(*loop);
    const double runs = std::pow(iterations, loops_.getLoopDepth(&block));
    const double wave_runs = is_uneven ? runs / divergent_lanes_busy : runs;
    for (Instruction& instruction : block) {
      if (isa<PHINode, CastInst, GetElementPtrInst>(instruction)) continue;
      if (loops_.getLoopDepth(&block) == deepest && moves_long_vector(instruction) &&
          lane_stride(getLoadStorePointerOperand(&instruction)) != 0) {
        const double cost = wave_runs * transposed_word_cost * words_in(getLoadStoreType(&instruction));
        costs.wide += cost;
        costs.transposing += cost;
      }
      const bool is_walk = loop && walks(instruction, *loop), stores = isa<StoreInst>(instruction);
      if (is_walk) costs.walking += wave_runs * gather_cost;
      if (is_scattered(instruction)) {
        costs.has_wasteful_loop |= is_walk + is_uneven + stores >= 2;
        // The lanes' runs evict each other's lines before they are filled.
        const double cost = wave_runs * (!stores ? gather_cost : is_walk ? 2 * scatter_cost : scatter_cost);
        costs.wide += cost;
        costs.scattering += cost;
        costs.scalar += runs * scalar_access_cost;
        continue;
      }
      bool divides =
          instruction.getOpcode() == Instruction::FDiv || intrinsic_of(instruction) == Intrinsic::sqrt;
      double effort = divides ? division_factor : 1;
      costs.wide += wave_runs * effort * vector_cost * std::max(words_in(instruction.getType()), 1U) /
                    layout_.simd.lanes;
      costs.scalar += runs * effort * scalar_cost;
    }
  }
  return costs;
}

bool Survey::prefers_scalar() const {
  const Costs cost = costs();
  const bool is_straight = loops_.empty() && none_of(instructions(function_), defined_callee);
  return (cost.has_wasteful_loop || is_straight || cost.transposing > cost.wide / 2) &&
         cost.scalar < cost.wide;
}

bool Survey::mostly_walks() const {
  const Costs cost = costs();
  return cost.walking > cost.wide / 2;
}

unsigned Survey::register_pressure() const {
  DenseMap<const Value*, unsigned> position;
  DenseMap<const Loop*, unsigned> loop_end;
  std::vector<const Instruction*> order;
  const unsigned deepest = deepest_loop();
  for (const Schedule::Step& step : shapes_.schedule().steps()) {
    for (const Instruction& instruction : *step.block) {
      position[&instruction] = order.size();
      order.push_back(&instruction);
    }
    for (const Loop* loop = loops_.getLoopFor(step.block); loop; loop = loop->getParentLoop())
      loop_end[loop] = order.size() - 1;
  }

  // A value that the innermost loops do not make can be an operand in memory.
  auto is_hot = [&](const Instruction* it) { return loops_.getLoopDepth(it->getParent()) == deepest; };
  std::vector<int> change(order.size() + 1);
  for (const Instruction* value : order) {
    if (!is_hot(value)) continue;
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
    change[first] += words_in(value->getType());
    change[last] -= words_in(value->getType());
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

bool Survey::divides_indices() const {
  return any_of(instructions(function_), [&](const Instruction& it) {
    return it.isIntDivRem() && shapes_.condition_for(it).kind != Condition::none;
  });
}

bool Survey::gains_by_speculating() const {
  if (function_.getInstructionCount() > max_speculated_size) return false;
  const Shapes usual = find_shapes(function_, layout_, data_layout_, /*speculate=*/true);
  return any_of(instructions(function_), [&](const Instruction& it) { return usual.is_speculated(it); });
}

std::optional<StrideLoop> Survey::as_stride_loop(const Loop& loop, PHINode& index) const {
  BinaryOperator* next = nullptr;
  Value *start = nullptr, *step = nullptr;
  if (lane_stride(&index) != 1 || !matchSimpleRecurrence(&index, next, start, step) ||
      next->getOpcode() != Instruction::Add || isa<Constant>(step) || !loop.isLoopInvariant(step) ||
      !shapes_.of(step).is_uniform())
    return std::nullopt;
  StrideLoop found{loop.getHeader(), loop.getLoopLatch(), step};
  for (BasicBlock* block : loop.blocks())
    for (Instruction& instruction : *block) {
      if (is_barrier(instruction)) return std::nullopt;
      const Value* address = getLoadStorePointerOperand(&instruction);
      if (!address || getLoadStoreAddressSpace(&instruction) != global_as || loop.isLoopInvariant(address) ||
          loops_.getLoopFor(block) != &loop || is_scattered(instruction))
        continue;
      if (int64_t stride = lane_stride(address).value_or(0))
        found.accesses.emplace_back(&instruction, stride);
    }
  return found.accesses.empty() ? std::nullopt : std::optional(found);
}

SmallVector<StrideLoop> Survey::stride_loops() const {
  SmallVector<StrideLoop> found;
  for (Loop* loop : loops_) {
    if (!diverges(*loop)) continue;
    for (PHINode& index : loop->getHeader()->phis())
      if (std::optional<StrideLoop> stride_loop = as_stride_loop(*loop, index)) {
        found.push_back(*stride_loop);
        break;
      }
  }
  return found;
}

SmallVector<Loop*> Survey::loops_slowed_by_masks() const {
  const Schedule& schedule = shapes_.schedule();
  auto mask_of = [&](const BasicBlock* block) {
    return schedule.steps()[schedule.index_of(block)].mask_from;
  };
  auto is_slowed = [&](const Instruction& instruction) {
    const Value* address = getLoadStorePointerOperand(&instruction);
    return address && lane_stride(address) && (layout_.rows() > 1 || is_scattered(instruction));
  };
  SmallVector<Loop*> found;
  for (Loop* loop : loops_.getLoopsInPreorder()) {
    const unsigned mask = mask_of(loop->getLoopPreheader());
    if ((mask == 0 && layout_.full) || any_of(found, [&](Loop* outer) { return outer->contains(loop); }))
      continue;
    if (any_of(loop->blocks(),
               [&](BasicBlock* block) { return mask_of(block) == mask && any_of(*block, is_slowed); }))
      found.push_back(loop);
  }
  return found;
}

bool Survey::streams() const {
  return loops_.empty() && none_of(instructions(function_), [&](const Instruction& instruction) {
           return (instruction.isAtomic() && !isa<FenceInst>(instruction)) || is_scattered(instruction) ||
                  defined_callee(instruction) || calls(instruction, host_call_function);
         });
}

}  // namespace tercel::cpu
