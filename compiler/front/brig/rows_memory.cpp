// Loads, stores, addresses and segments.
#include "compiler/front/brig/rows.h"

namespace tercel::brig {
namespace {

template <bool stores>
Value* transfer(Body& b, Values) {
  Value* first = b.address(1);
  for (uint64_t offset = 0; const Entry& part : b.elements(0)) {
    Value* address = at(b, first, offset);
    llvm::Align alignment = commonAlignment(llvm::MaybeAlign(b.it.alignment).valueOrOne(), offset);
    if (stores)
      b.CreateAlignedStore(b.read(part, b.it.type), address, alignment);
    else
      b.write(part, b.it.type, b.CreateAlignedLoad(b.result_type(), address, alignment));
    offset += b.it.type.bits() / 8;
  }
  return nullptr;
}

Value* null_in(Body& b, unsigned space) {
  return llvm::ConstantInt::getSigned(b.result_type(), is_window(space) ? -1 : 0);
}

Value* change_segment(Body& b, Value* address, unsigned from, unsigned to) {
  return as_number(b, b.CreateAddrSpaceCast(b.CreateIntToPtr(address, b.getPtrTy(from)), b.getPtrTy(to)));
}

// Null is in every segment.
Value* is_in_segment(Body& b, Values x) {
  Value* flat = b.CreateIntToPtr(x[0], b.getPtrTy());
  Value* group = b.call_intrinsic(b.getInt1Ty(), intrinsic::amdgcn_is_shared, flat);
  Value* own = b.call_intrinsic(b.getInt1Ty(), intrinsic::amdgcn_is_private, flat);
  unsigned space = address_space_of(b.it.segment);
  return b.CreateOr(b.CreateIsNull(flat), space == local_as     ? group
                                          : space == private_as ? own
                                                                : b.CreateNot(b.CreateOr(group, own)));
}

// clang-format off
constexpr Row memory_table[] = {
    {42, "lda", integers, "", ROW { return as_number(b, b.address(1)); }},
    {66, "segmentp", any, "s", is_in_segment},
    {67, "ftos", integers, "s",
     ROW { return change_segment(b, x[0], flat_as, address_space_of(b.it.segment)); }},
    {68, "stof", integers, "s",
     ROW { return change_segment(b, x[0], address_space_of(b.it.segment), flat_as); }},
    {71, "ld", any, "", transfer<false>},
    {72, "st", any, "", transfer<true>},
    {130, "groupbaseptr", any, "", ROW { return b.getInt32(0); }},
    {131, "kernargbaseptr", integers, "", ROW {
       return as_number(b, b.call_intrinsic(b.getPtrTy(constant_as), intrinsic::amdgcn_kernarg_segment_ptr));
     }},
    {135, "nullptr", integers, "", ROW { return null_in(b, address_space_of(b.it.segment)); }},
};
// clang-format on

}  // namespace

std::span<const Row> memory_rows() { return memory_table; }

}  // namespace tercel::brig
