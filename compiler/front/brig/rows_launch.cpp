// The launch's geometry, and the work-item's place in it.
#include "compiler/front/brig/rows.h"
#include "core/queue/packet.h"

namespace tercel::brig {
namespace {

Value* packet_field(Body& b, size_t offset, llvm::Type* type) {
  return b.CreateLoad(
      type, at(b, b.call_intrinsic(b.getPtrTy(constant_as), intrinsic::amdgcn_dispatch_ptr), offset));
}

using PerAxis = Value* (*)(Body&, unsigned axis);

Value* grid_size(Body& b, unsigned axis) {
  return packet_field(b, offsetof(DispatchPacket, grid) + 4 * axis, b.getInt32Ty());
}
Value* group_size(Body& b, unsigned axis) {
  return b.CreateZExt(packet_field(b, offsetof(DispatchPacket, group) + 2 * axis, b.getInt16Ty()),
                      b.getInt32Ty());
}
Value* group_id(Body& b, unsigned axis) {
  return b.call_intrinsic(b.getInt32Ty(), intrinsic::amdgcn_workgroup_id_x + axis);
}
Value* item_id(Body& b, unsigned axis) {
  return b.call_intrinsic(b.getInt32Ty(), intrinsic::amdgcn_workitem_id_x + axis);
}
Value* group_start(Body& b, unsigned axis) { return b.CreateMul(group_id(b, axis), group_size(b, axis)); }
Value* absolute_id(Body& b, unsigned axis) { return b.CreateAdd(group_start(b, axis), item_id(b, axis)); }

Value* own_group_size(Body& b, unsigned axis) {
  return b.CreateBinaryIntrinsic(intrinsic::umin, group_size(b, axis),
                                 b.CreateSub(grid_size(b, axis), group_start(b, axis)));
}

Value* group_count(Body& b, unsigned axis) {
  return b.CreateAdd(b.CreateUDiv(b.CreateSub(grid_size(b, axis), b.getInt32(1)), group_size(b, axis)),
                     b.getInt32(1));
}

template <PerAxis value>
Value* along(Body& b, Values) {
  return widened(b, value(b, b.number(1, 3)));
}

template <PerAxis id, PerAxis size>
Value* flattened(Body& b, Values) {
  Value* flat = widened(b, id(b, 2));
  for (unsigned axis : {1, 0})
    flat = b.CreateAdd(b.CreateMul(flat, widened(b, size(b, axis))), widened(b, id(b, axis)));
  return flat;
}

// clang-format off
constexpr Row launch_table[] = {
    {105, "currentworkgroupsize", integers, "", along<own_group_size>},
    {106, "currentworkitemflatid", integers, "", flattened<item_id, own_group_size>},
    {107, "dim", any, "",
     ROW { return b.CreateAnd(b.CreateLShr(packet_field(b, 0, b.getInt32Ty()), 16), 3); }},
    {108, "gridgroups", integers, "", along<group_count>},
    {109, "gridsize", integers, "", along<grid_size>},
    {110, "packetcompletionsig", any, "",
     ROW { return packet_field(b, offsetof(DispatchPacket, completion_signal), b.getInt64Ty()); }},
    {111, "packetid"},
    {112, "workgroupid", integers, "", along<group_id>},
    {113, "workgroupsize", integers, "", along<group_size>},
    {114, "workitemabsid", integers, "", along<absolute_id>},
    {115, "workitemflatabsid", integers, "", flattened<absolute_id, grid_size>},
    {116, "workitemflatid", integers, "", flattened<item_id, group_size>},
    {117, "workitemid", integers, "", along<item_id>},
    {128, "cuid"},
    {133, "maxcuid"},
    {134, "maxwaveid"},
    {136, "waveid"},
};
// clang-format on

}  // namespace

std::span<const Row> launch_rows() { return launch_table; }

}  // namespace tercel::brig
