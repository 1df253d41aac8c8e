#include "devices/cpu/codegen/plan/shapes.h"

#include "compiler/passes/passes.h"
#include "devices/cpu/codegen/emit/arithmetic.h"
#include "devices/cpu/codegen/prepare/prepare.h"

namespace tercel::cpu {

using namespace llvm;

uint64_t lane_distance(const AllocaInst& array, const DataLayout& layout) {
  return alignTo(array.getAllocationSize(layout).value_or(TypeSize::getZero()), array.getAlign());
}

Shapes find_shapes(Function& function, const LaneLayout& layout, const DataLayout& data_layout,
                   bool speculate) {
  auto source = [&](const Instruction& instruction) -> std::optional<Shape> {
    if (auto* array = dyn_cast<AllocaInst>(&instruction); array && !array->hasMetadata(interleave_metadata))
      return Shape{.kind = Shape::strided,
                   .stride = static_cast<int64_t>(lane_distance(*array, data_layout))};
    if (isa<AllocaInst>(instruction) || calls(instruction, context_function) ||
        calls(instruction, runtime_function) || calls(instruction, first_item_function) ||
        calls(instruction, is_full_function))
      return Shape{.kind = Shape::uniform};
    return is_arithmetic_call(instruction) ? std::optional(Shape()) : std::nullopt;
  };
  auto is_repeatable = [](const Instruction& it) { return calls(it, context_function); };
  return {function,
          {.lanes = layout.lanes,
           .row_lanes = layout.row_lanes,
           .irregular = layout.irregular,
           .swaps_axes = layout.swaps_axes,
           .follows_strides = !layout.is_quick,
           .source = source,
           .speculates = speculate,
           .is_repeatable = is_repeatable},
          data_layout};
}

}  // namespace tercel::cpu
