// Machine code may rely on any order, so only a proof excuses a pair of its accesses. Source code has to say
// where its lanes meet, by a fence or a volatile access, except that programs take the order of group memory
// for granted.

#include "compiler/wave/meetings.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "compiler/passes/launch_place.h"
#include "compiler/passes/passes.h"
#include "compiler/support.h"
#include "compiler/wave/origins.h"
#include "compiler/wave/polling.h"
#include "compiler/wave/separators.h"

namespace tercel {
namespace {

using namespace llvm;

constexpr unsigned max_group_size = 1024;

// What accesses of one kind have done to one object.
struct Touch {
  // Any other action is the operation of an atomic update, which may run in any order with its like.
  static constexpr unsigned read = AtomicRMWInst::BAD_BINOP, write = read + 1;

  bool is_like(const Touch& other) const {
    return space == other.space && object == other.object && action == other.action;
  }
  bool operator==(const Touch&) const = default;

  unsigned space = flat_as;
  ObjectNumber object = unknown_object;
  unsigned action = write;
  // Each lane has kept to the bytes [low, high) from its own value of `base`, unless that is null.
  const Value* base = nullptr;
  int64_t low = 0, high = 0;
};

// Whether the accesses of such an update give one result in any order.
bool commutes(const AtomicRMWInst& update) {
  return update.use_empty() && update.getOperation() != AtomicRMWInst::Xchg;
}

// The least distance between the values of any two lanes, or 0 if there is no telling.
uint64_t spacing(const Value* value, const Shapes& shapes, const DataLayout& layout) {
  if (auto* element = dyn_cast<GEPOperator>(value)) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt offset(layout.getIndexTypeSizeInBits(element->getType()), 0);
    if (!element->collectOffset(layout, offset.getBitWidth(), indices, offset)) return 0;
    indices.remove_if([&](const auto& index) { return shapes.of(index.first).is_uniform(); });
    if (indices.empty()) return spacing(element->getPointerOperand(), shapes, layout);
    if (indices.size() > 1 || !shapes.of(element->getPointerOperand()).is_uniform()) return 0;
    return spacing(indices.front().first, shapes, layout) * indices.front().second.abs().getZExtValue();
  }
  const Shape shape = shapes.of(value);
  if (!shape.has_rows()) return 0;
  if (!shape.guarded) return AbsoluteValue(shape.stride);
  // A row that wraps around 32 bits has a gap, but no two of its lanes agree.
  const auto& step = cast<Instruction>(*value);
  const Condition condition = shapes.condition_for(step);
  const bool may_only_wrap = condition.kind == Condition::none ||
                             (condition.kind == Condition::no_wrap &&
                              layout.getTypeSizeInBits(step.getOperand(condition.operand)->getType()) >= 32);
  const bool is_spaced =
      may_only_wrap && !isa<PHINode, SelectInst>(step) && all_of(inputs(step), [&](const Value* it) {
        return !shapes.of(it).guarded || spacing(it, shapes, layout);
      });
  return is_spaced ? AbsoluteValue(shape.stride) : 0;
}

// The rule for find_separators().
class LaneOrder {
 public:
  struct Pending {
    SmallVector<Touch, 2> touches;
    bool has_signalled = false;  // see signals()
    bool has_released = false;   // machine code has waited for its stores
  };

  LaneOrder(const KernelIr& kernel, Function& function, const LaunchFacts& facts,
            function_ref<const Shapes&()> shapes)
      : kernel_(kernel),
        layout_(function.getDataLayout()),
        is_machine_code_(kernel.whole_waves),
        has_group_memory_(uses_group_memory(*kernel.module)),
        origins_(kernel, function, is_machine_code_ && facts.arguments_apart),
        shapes_(shapes) {}

  static bool merge(Pending& into, const Pending& from) {
    bool grew = from.has_signalled > into.has_signalled || from.has_released > into.has_released;
    into.has_signalled |= from.has_signalled;
    into.has_released |= from.has_released;
    for (const Touch& touch : from.touches) grew |= add(into, touch);
    return grew;
  }

  // The base is about to get another value.
  static void enter(const BasicBlock& block, Pending& pending) {
    for (Touch& touch : pending.touches)
      if (auto* base = dyn_cast_if_present<Instruction>(touch.base); base && base->getParent() == &block)
        touch = {touch.space, touch.object, touch.action};
  }

  bool matters(Instruction& instruction) {
    return is_barrier(instruction) || is_release(instruction) || signals(instruction) ||
           touch_of(instruction);
  }

  bool step(Instruction& instruction, Pending& pending) {
    if (is_barrier(instruction)) {
      pending = {};
    } else if (is_release(instruction)) {
      pending.has_released |=
          any_of(pending.touches, [](const Touch& it) { return it.action != Touch::read; });
    } else if (signals(instruction)) {
      if (pending.has_signalled || !pending.touches.empty()) return false;
      pending.has_signalled = !only_orders_lanes(instruction);
    } else if (const std::optional<Touch> touch = touch_of(instruction)) {
      // A write after a release may tell another wave that all lanes' stores are done.
      if (pending.has_signalled || (pending.has_released && touch->action != Touch::read) ||
          any_of(pending.touches, [&](const Touch& earlier) { return conflict(earlier, *touch); }))
        return false;
      add(pending, *touch);
    }
    return true;
  }

 private:
  // Returns whether `pending` has grown.
  static bool add(Pending& pending, const Touch& touch) {
    auto* like = find_if(pending.touches, [&](const Touch& it) { return it.is_like(touch); });
    if (like == pending.touches.end()) {
      pending.touches.push_back(touch);
      return true;
    }
    Touch joined{touch.space, touch.object, touch.action};
    if (touch.base && touch.base == like->base) {
      joined.base = touch.base;
      joined.low = std::min(touch.low, like->low);
      joined.high = std::max(touch.high, like->high);
    }
    return std::exchange(*like, joined) != joined;
  }

  static bool only_orders_lanes(const Instruction& instruction) {
    return is_wave_barrier(instruction) || (isa<FenceInst>(instruction) && is_within_wave(instruction));
  }

  bool is_release(const Instruction& instruction) const {
    auto* fence = dyn_cast<FenceInst>(&instruction);
    return is_machine_code_ && fence && fence->getOrdering() == AtomicOrdering::Release;
  }

  // Whether the instruction must be in order with all accesses, since it may speak for the whole wave.
  bool signals(Instruction& instruction) {
    // The lifter puts these wherever an order might matter, so they are no sign that one does.
    if (only_orders_lanes(instruction)) return !is_machine_code_;
    if (auto* fence = dyn_cast<FenceInst>(&instruction)) return !belongs_to_barrier(*fence);
    if (is_poll(instruction)) return true;
    if (Function* callee = defined_callee(instruction)) return is_watched(*callee);
    if (!shared_pointer(instruction)) return false;
    if (instruction.isVolatile()) return true;
    if (!instruction.isAtomic()) return false;
    auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    return is_machine_code_ ? !update || !commutes(*update) : isStrongerThanMonotonic(order_of(instruction));
  }

  // Whether a caller's lanes must meet around a call.
  bool is_watched(Function& callee) {
    if (auto [known, is_new] = watched_.try_emplace(&callee, true); !is_new) return known->second;
    const bool found = any_of(instructions(callee), [&](Instruction& it) {
      const Value* pointer = shared_pointer(it);
      return signals(it) ||
             (pointer && (is_machine_code_ || may_be_group(pointer->getType()->getPointerAddressSpace())));
    });
    return watched_[&callee] = found;
  }

  bool may_be_group(unsigned space) const {
    return space == local_as || (space == flat_as && has_group_memory_);
  }

  // The address of an access to memory that another lane may write, or null.
  Value* shared_pointer(Instruction& access) const {
    Value* pointer = accessed_pointer(access);
    if (!pointer) return nullptr;
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    if (space == private_as || space == constant_as) return nullptr;
    return is_machine_code_ && !launch_places(pointer, kernel_).empty() ? nullptr : pointer;
  }

  std::optional<Touch> touch_of(Instruction& access) const {
    if (!is_machine_code_ && defined_callee(access) && access.mayReadOrWriteMemory())
      return Touch{.space = global_as};
    const Value* pointer = shared_pointer(access);
    if (!pointer) return {};
    Touch touch{.space = pointer->getType()->getPointerAddressSpace(),
                .object = origins_.of(pointer),
                .action = isa<LoadInst>(access) ? Touch::read : Touch::write};
    auto* update = dyn_cast<AtomicRMWInst>(&access);
    // In source code no relaxed atomic is in order with another lane's.
    if (access.isAtomic()) touch.action = is_machine_code_ ? update->getOperation() : AtomicRMWInst::Xchg;
    if (!isa<LoadInst, StoreInst>(access)) return touch;
    APInt offset(layout_.getIndexTypeSizeInBits(pointer->getType()), 0);
    touch.base = pointer->stripAndAccumulateConstantOffsets(layout_, offset, /*AllowNonInbounds=*/true);
    touch.low = offset.getSExtValue();
    touch.high = touch.low + static_cast<int64_t>(layout_.getTypeStoreSize(getLoadStoreType(&access)));
    return touch;
  }

  // Whether one lane's `earlier` and another's `later` may be meant to happen in that order.
  bool conflict(const Touch& earlier, const Touch& later) const {
    if (earlier.action == later.action && later.action != Touch::write) return false;
    if (earlier.space != later.space && earlier.space != flat_as && later.space != flat_as) return false;
    if (earlier.object != later.object && earlier.object && later.object) return false;
    if (!is_machine_code_ && !(may_be_group(earlier.space) && may_be_group(later.space))) return false;
    if (!shapes_) return true;

    auto is_one_place = [&](const Touch& it) { return it.base && shapes_().of(it.base).is_uniform(); };
    // Source code fills a tile with several stores. Only one to a single place is meant to land on another.
    if (!is_machine_code_ && earlier.action == later.action && !is_one_place(earlier) && !is_one_place(later))
      return false;
    if (!later.base || later.base != earlier.base) return true;
    if (is_one_place(later)) return earlier.low < later.high && later.low < earlier.high;
    const uint64_t span = std::max(earlier.high, later.high) - std::min(earlier.low, later.low);
    return spacing(later.base, shapes_(), layout_) < span;
  }

  const KernelIr& kernel_;
  const DataLayout& layout_;
  const bool is_machine_code_, has_group_memory_;
  const Origins origins_;
  const function_ref<const Shapes&()> shapes_;
  DenseMap<const Function*, bool> watched_;
};

}  // namespace

bool uses_group_memory(Module& module) {
  auto is_group_pointer = [](Value* value) {
    return value->getType()->isPointerTy() && value->getType()->getPointerAddressSpace() == local_as;
  };
  for (GlobalVariable& variable : module.globals()) {
    variable.removeDeadConstantUsers();
    if (is_group_pointer(&variable) && !variable.use_empty()) return true;
  }
  return any_instruction(module,
                         [&](Instruction& it) { return any_of(it.operand_values(), is_group_pointer); });
}

Shapes group_shapes(Function& function, const LaunchFacts& facts) {
  // Lanes that run apart may read different values from one place.
  auto source = [](const Instruction& it) -> std::optional<Shape> {
    if (it.isAtomic() || it.isVolatile()) return Shape{.kind = Shape::varying};
    return std::nullopt;
  };
  return {function,
          {.lanes = max_group_size,
           .row_lanes = max_group_size,
           .irregular = !facts.single_row,
           .source = source},
          function.getDataLayout()};
}

SmallVector<Instruction*> find_meetings(const KernelIr& kernel, Function& function, const LaunchFacts& facts,
                                        function_ref<const Shapes&()> shapes) {
  LaneOrder order(kernel, function, facts, shapes);
  return to_vector(find_separators(function, order));
}

bool belongs_to_barrier(const FenceInst& fence) {
  auto leads_to_barrier = [](auto&& range) {
    auto found = find_if(
        range, [](const Instruction& it) { return it.mayReadOrWriteMemory() && !isa<FenceInst>(it); });
    return found != range.end() && is_barrier(*found);
  };
  const BasicBlock& block = *fence.getParent();
  return is_within_group(fence) && (leads_to_barrier(make_range(fence.getIterator(), block.end())) ||
                                    leads_to_barrier(make_range(fence.getReverseIterator(), block.rend())));
}

}  // namespace tercel
