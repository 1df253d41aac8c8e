#include "devices/cpu/codegen/quick/frame.h"

#include <llvm/ADT/MapVector.h>

#include <queue>

#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/quick/writer.h"

namespace tercel::cpu {
namespace {

using namespace llvm;

// A vector whose first element alone is defined is a view of that element, and reads on past it.
constexpr uint64_t max_overreach = 512;

// From one instruction to another, by their numbers.
struct Life {
  unsigned first, last;

  void cover(unsigned position) {
    first = std::min(first, position);
    last = std::max(last, position);
  }
};

// When each value needs its slot.
class Lives {
 public:
  Lives(Function& function, ArrayRef<BasicBlock*> order) {
    unsigned position = 0;
    for (BasicBlock* block : order) {
      blocks_[block] = {position + 1, position + static_cast<unsigned>(block->size())};
      position += block->size();
    }
    for (Argument& argument : function.args()) note(&argument, 0);
    position = 0;
    for (BasicBlock* block : order)
      for (Instruction& instruction : *block) visit(instruction, ++position);
    find_loops(order);
    for (Life& life : make_second_range(values)) last_through_loops(life);
  }

  MapVector<Value*, Life> values;

 private:
  // The stretch from the target of a backward jump to the last such jump. They nest.
  struct Repeat {
    Life span;
    int outer;  // -1 for none
  };

  void note(Value* value, unsigned position) {
    value = whole_behind(value).value;
    if (isa<Instruction, Argument>(value) && !value->getType()->isVoidTy())
      values.try_emplace(value, Life{position, position}).first->second.cover(position);
  }

  void visit(Instruction& instruction, unsigned position) {
    note(&instruction, position);
    auto* phi = dyn_cast<PHINode>(&instruction);
    for (Use& operand : instruction.operands()) {
      // A phi is written as the wave leaves the block before it.
      const unsigned when = phi ? blocks_.at(phi->getIncomingBlock(operand)).last : position;
      note(operand, when);
      if (phi) note(phi, when);
    }
  }

  void find_loops(ArrayRef<BasicBlock*> order) {
    innermost_.push_back(-1);
    int open = -1;
    for (BasicBlock* block : order) {
      const Life own = blocks_.at(block);
      while (open >= 0 && repeats_[open].span.last < own.first) open = repeats_[open].outer;
      unsigned last = 0;
      for (BasicBlock* from : predecessors(block)) last = std::max(last, blocks_.at(from).last);
      if (last >= own.first) {
        for (int i = open; i >= 0; i = repeats_[i].outer) repeats_[i].span.cover(last);
        repeats_.push_back({{own.first, last}, open});
        open = static_cast<int>(repeats_.size()) - 1;
      }
      innermost_.resize(own.last + 1, open);
    }
  }

  // The next iteration needs what came from before the loop.
  void last_through_loops(Life& life) const {
    for (int i = innermost_[life.last]; i >= 0 && repeats_[i].span.first > life.first; i = repeats_[i].outer)
      life.cover(repeats_[i].span.last);
  }

  DenseMap<const BasicBlock*, Life> blocks_;
  std::vector<Repeat> repeats_;
  std::vector<int> innermost_;  // by position
};

}  // namespace

std::optional<View> view_of(const Instruction& instruction) {
  if (!isa<CastInst, ExtractValueInst, ExtractElementInst, InsertElementInst, ShuffleVectorInst>(instruction))
    return {};
  const DataLayout& layout = instruction.getDataLayout();
  Value* source = instruction.getOperand(0);
  Type* type = instruction.getType();
  if (auto* member = dyn_cast<ExtractValueInst>(&instruction)) {
    auto* record = dyn_cast<StructType>(source->getType());
    if (!record || member->getNumIndices() != 1) return {};
    return View{source, layout.getStructLayout(record)->getElementOffset(member->getIndices().front())};
  }
  if (layout.getTypeSizeInBits(type) % 8) return {};
  if (auto* cast = dyn_cast<CastInst>(&instruction)) {
    const bool keeps_bytes = cast->isNoopCast(layout) || (isa<TruncInst>(cast) && !type->isVectorTy());
    return keeps_bytes ? std::optional(View{source}) : std::nullopt;
  }

  // The rest move elements, of which there is a known first.
  int64_t first = -1;
  if (auto* shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
    if (int index = 0; shuffle->isExtractSubvectorMask(index) && shuffle->getMaskValue(0) == index)
      first = index;
  } else if (auto* index = dyn_cast<ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1))) {
    first = index->getSExtValue();
  }
  if (first < 0 || first >= cast<FixedVectorType>(source->getType())->getNumElements()) return {};
  if (isa<InsertElementInst>(instruction)) {
    Value* element = instruction.getOperand(1);
    const bool is_alone = first == 0 && isa<UndefValue>(source) && !isa<Constant>(element);
    return is_alone && layout.getTypeStoreSize(type) <= max_overreach ? std::optional(View{element})
                                                                      : std::nullopt;
  }
  const uint64_t bits = first * layout.getTypeSizeInBits(type->getScalarType());
  return bits % 8 ? std::nullopt : std::optional(View{source, bits / 8});
}

View whole_behind(Value* value) {
  View whole{value};
  while (auto* instruction = dyn_cast<Instruction>(whole.value)) {
    const std::optional<View> part = view_of(*instruction);
    if (!part) break;
    whole = {part->value, whole.offset + part->offset};
  }
  return whole;
}

uint64_t slot_alignment(uint64_t bytes) {
  return std::min(PowerOf2Ceil(std::max<uint64_t>(bytes, 1)), Writer::frame_alignment);
}

Frame::Frame(Function& function, ArrayRef<BasicBlock*> order) {
  const DataLayout& layout = function.getDataLayout();
  auto lives = Lives(function, order).values.takeVector();
  stable_sort(lives, [](const auto& a, const auto& b) { return a.second.first < b.second.first; });

  struct Lease {
    unsigned last;
    uint64_t size, slot;

    auto operator<=>(const Lease&) const = default;
  };
  std::priority_queue<Lease, std::vector<Lease>, std::greater<>> leases;
  DenseMap<uint64_t, SmallVector<uint64_t>> free_slots;  // by size
  for (auto [value, life] : lives) {
    for (; !leases.empty() && leases.top().last < life.first; leases.pop())
      free_slots[leases.top().size].push_back(leases.top().slot);
    // An argument is stored as a whole register.
    const uint64_t size = align_up(layout.getTypeStoreSize(value->getType()), sizeof(uint64_t));
    SmallVector<uint64_t>& free = free_slots[size];
    const uint64_t slot = slots_[value] = free.empty() ? reserve(size) : free.pop_back_val();
    leases.push({life.last, size, slot});
  }
  slot_bytes_ = bytes_ += max_overreach;

  for (AllocaInst* array : all<AllocaInst>(function))
    arrays_[array] =
        reserve(align_up(layout.getTypeAllocSize(array->getAllocatedType()), Writer::frame_alignment));
}

uint64_t Frame::reserve(uint64_t bytes) {
  const uint64_t start = align_up(bytes_, slot_alignment(bytes));
  bytes_ = start + bytes;
  return start;
}

}  // namespace tercel::cpu
