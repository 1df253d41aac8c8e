#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

#include <map>

#include "compiler/passes/launch_place.h"
#include "compiler/passes/passes.h"
#include "core/program/compiler.h"
#include "core/queue/packet.h"

namespace tercel {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned max_depth = 8;
constexpr Intrinsic::ID group_ids[] = {Intrinsic::amdgcn_workgroup_id_x, Intrinsic::amdgcn_workgroup_id_y,
                                       Intrinsic::amdgcn_workgroup_id_z};
constexpr Intrinsic::ID item_ids[] = {Intrinsic::amdgcn_workitem_id_x, Intrinsic::amdgcn_workitem_id_y,
                                      Intrinsic::amdgcn_workitem_id_z};

using Places = SmallVector<LaunchPlace, 2>;

// The libraries choose between the whole and the partial group's size by an offset.
Places moved(const Places& bases, Value* distance, uint64_t scale) {
  uint64_t first = 0, second = 0;
  Places places;
  auto add = [&](uint64_t steps) {
    for (LaunchPlace base : bases) places.push_back({base.in_packet, base.offset + steps * scale});
  };
  if (match(distance, m_ConstantInt(first))) add(first);
  if (match(distance, m_ZExtOrSelf(m_Select(m_Value(), m_ConstantInt(first), m_ConstantInt(second)))))
    add(first), add(second);
  return places;
}

Places trace(Value* address, const KernelIr& kernel, unsigned depth) {
  switch (intrinsic_of(*address)) {
  case Intrinsic::amdgcn_dispatch_ptr: return {{true, 0}};
  case Intrinsic::amdgcn_kernarg_segment_ptr: return {{false, 0}};
  case Intrinsic::amdgcn_implicitarg_ptr: return {{false, hidden_arguments_offset(kernel.info)}};
  default: break;
  }
  auto* step = dyn_cast<Instruction>(address);
  const DataLayout& layout = kernel.module->getDataLayout();
  if (!step || depth == max_depth || layout.getTypeSizeInBits(step->getType()) != 64) return {};
  auto operand = [&](unsigned index) { return trace(step->getOperand(index), kernel, depth + 1); };

  if (isa<IntToPtrInst, PtrToIntInst, AddrSpaceCastInst>(step)) return operand(0);
  if (isa<SelectInst>(step)) {
    Places first = operand(1), second = operand(2);
    return first.empty() || second.empty() ? Places() : to_vector<2>(concat<LaunchPlace>(first, second));
  }
  if (match(step, m_AddLike(m_Value(), m_Value()))) {
    Places places = moved(operand(0), step->getOperand(1), 1);
    return places.empty() ? moved(operand(1), step->getOperand(0), 1) : places;
  }
  auto* element = dyn_cast<GetElementPtrInst>(step);
  SmallMapVector<Value*, APInt, 4> indices;
  APInt constant(64, 0);
  if (!element || !element->collectOffset(layout, 64, indices, constant)) return {};
  Places places = moved(operand(0), ConstantInt::get(step->getContext(), constant), 1);
  for (auto& [index, scale] : indices) places = moved(places, index, scale.getZExtValue());
  return places;
}

// The bytes of the launch that are constants.
class KnownBytes {
 public:
  template <class T>
  void add(std::optional<LaunchPlace> place, T value) {
    for (size_t i = 0; place && i < sizeof value; ++i)
      bytes_[{place->in_packet, place->offset + i}] = value >> 8 * i;
  }

  // What a load of integers gives, with the known bytes put in. Null if there are none.
  Value* overlay(LoadInst& load, const KernelIr& kernel) const {
    Places places = launch_places(load.getPointerOperand(), kernel);
    if (places.size() != 1 || !load.isSimple() || !load.getType()->isIntOrIntVectorTy()) return nullptr;
    size_t size = load.getDataLayout().getTypeStoreSize(load.getType());
    std::vector<uint8_t> keep(size, 0xff), known(size, 0);
    for (size_t i = 0; i < size; ++i)
      if (auto found = bytes_.find({places[0].in_packet, places[0].offset + i}); found != bytes_.end()) {
        keep[i] = 0;
        known[i] = found->second;
      }
    auto constant = [&](ArrayRef<uint8_t> bytes) {
      return ConstantFoldLoadFromConst(ConstantDataArray::get(load.getContext(), bytes), load.getType(),
                                       load.getDataLayout());
    };
    Constant* mask = constant(keep);
    if (!mask || mask->isAllOnesValue()) return nullptr;
    IRBuilder<> builder(&load);
    return builder.CreateOr(builder.CreateAnd(builder.Insert(load.clone()), mask), constant(known));
  }

 private:
  std::map<std::pair<bool, uint64_t>, uint8_t> bytes_;
};

void assume_extent(LoadInst& load, const KernelIr& kernel, unsigned dimension, uint16_t extent) {
  GeometryPlaces geometry(kernel, dimension);
  Places places = launch_places(load.getPointerOperand(), kernel);
  if (places == Places{geometry.grid}) assume_no_partial_group(load);
  if (places.size() == 2 && is_contained(places, geometry.hidden_group) &&
      is_contained(places, geometry.hidden_remainder) && load.getType()->isIntegerTy(16))
    load.replaceAllUsesWith(ConstantInt::get(load.getType(), extent));
  if (places.size() != 1 || places[0] != geometry.hidden_count) return;
  for (User* test : load.users())
    if (Value* id = nullptr;
        match(test, m_c_SpecificICmp(ICmpInst::ICMP_ULT, m_Value(id), m_Specific(&load))) &&
        intrinsic_of(*id) == group_ids[dimension])
      test->replaceAllUsesWith(ConstantInt::getTrue(load.getContext()));
}

// The optimiser would take a constant past the edge as undefined, where the hardware gives a result.
void define_edge_cases(BinaryOperator& operation) {
  Value* right = operation.getOperand(1);
  if (isa<Constant>(right)) return;
  IRBuilder<> builder(&operation);
  if (unsigned bits = right->getType()->getScalarSizeInBits(); operation.isShift() && isPowerOf2_32(bits))
    operation.setOperand(1, builder.CreateAnd(right, bits - 1));
  if (operation.isIntDivRem())
    operation.setOperand(
        1, builder.CreateBinaryIntrinsic(Intrinsic::umax, right, ConstantInt::get(right->getType(), 1)));
}

// A float that is made from an argument stays unknown, since folding an approximation would change it.
void replace_integer_uses(Value& old, Value* known) {
  for (Use& use : make_early_inc_range(old.uses())) {
    auto* user = cast<Instruction>(use.getUser());
    if (auto* element = dyn_cast<ExtractElementInst>(user); element && use.getOperandNo() == 0)
      replace_integer_uses(*element,
                           IRBuilder<>(element).CreateExtractElement(known, element->getIndexOperand()));
    else if (!user->getType()->isFPOrFPVectorTy())
      use.set(known);
  }
}

}  // namespace

Places launch_places(Value* address, const KernelIr& kernel) { return trace(address, kernel, 0); }

GeometryPlaces::GeometryPlaces(const KernelIr& kernel, unsigned dimension)
    : grid{true, offsetof(DispatchPacket, grid) + 4 * dimension},
      group{true, offsetof(DispatchPacket, group) + 2 * dimension} {
  if (kernel.code_object_version < 5) return;
  uint64_t hidden = hidden_arguments_offset(kernel.info);
  hidden_count = {false, hidden + 4 * dimension};
  hidden_group = {false, hidden + 12 + 2 * dimension};
  hidden_remainder = {false, hidden + 18 + 2 * dimension};
}

void assume_no_partial_group(LoadInst& grid) {
  for (User* left : grid.users()) {
    Value *id = nullptr, *whole = nullptr;
    if (!match(left, m_Sub(m_Specific(&grid), m_Mul(m_Value(id), m_Value(whole))))) continue;
    if (is_contained(group_ids, intrinsic_of(*whole))) std::swap(id, whole);
    for (User* size : left->users())
      if (is_contained(group_ids, intrinsic_of(*id)) &&
          match(size, m_c_UMin(m_Specific(left), m_Specific(whole))))
        size->replaceAllUsesWith(whole);
  }
}

void assume_single_row(Module& module) {
  for (Function& function : module)
    for (IntrinsicInst* call : all<IntrinsicInst>(function))
      if (is_contained(drop_begin(item_ids), call->getIntrinsicID()))
        replace(*call, Constant::getNullValue(call->getType()));
}

void assume_full_waves(Module& module) {
  for (Function& function : module)
    for (CallInst* call : all<CallInst>(function))
      if (calls(*call, has_item_function)) replace(*call, ConstantInt::getTrue(call->getType()));
}

void assume_group(KernelIr& kernel, const LaunchConstants& constants) {
  if (!constants.group[0]) return;
  KnownBytes known;
  for (auto [d, extent] : enumerate(constants.group)) {
    GeometryPlaces geometry(kernel, d);
    known.add(geometry.group, extent);
    known.add(geometry.hidden_group, extent);
    known.add(geometry.hidden_remainder, uint16_t{0});
  }
  for (Function& function : *kernel.module) {
    for (auto [d, extent] : enumerate(constants.group)) {
      for (LoadInst* load : all<LoadInst>(function)) assume_extent(*load, kernel, d, extent);
      for (IntrinsicInst* call : all<IntrinsicInst>(function))
        if (call->getIntrinsicID() == item_ids[d])
          call->addRangeRetAttr(ConstantRange(APInt(32, 0), APInt(32, extent)));
    }
    for (LoadInst* load : all<LoadInst>(function))
      if (Value* value = known.overlay(*load, kernel)) replace(*load, value);
  }
}

bool assume_arguments(KernelIr& kernel, const LaunchConstants& constants) {
  if (constants.arguments.empty()) return false;
  KnownBytes known;
  for (auto [offset, value] : constants.arguments) known.add(LaunchPlace{false, offset}, value);
  for (Function& function : *kernel.module) {
    for (BinaryOperator* operation : all<BinaryOperator>(function)) define_edge_cases(*operation);
    for (LoadInst* load : all<LoadInst>(function))
      if (Value* value = known.overlay(*load, kernel)) replace_integer_uses(*load, value);
  }
  return true;
}

}  // namespace tercel
