// Instructions that look across a wave's lanes.
#include "compiler/front/brig/rows.h"

namespace tercel::brig {
namespace {

Value* ballot(Body& b, Value* condition) {
  return b.call_intrinsic(b.getInt64Ty(), intrinsic::amdgcn_ballot, condition);
}

Value* count_lower_lanes(Body& b, Value* mask) {
  llvm::Type* word = b.getInt32Ty();
  Value* low = b.call_intrinsic(word, intrinsic::amdgcn_mbcnt_lo, {b.CreateTrunc(mask, word), b.getInt32(0)});
  return b.call_intrinsic(word, intrinsic::amdgcn_mbcnt_hi,
                          {b.CreateTrunc(b.CreateLShr(mask, 32), word), low});
}

Value* lane_mask(Body& b, Values x) {
  for (Value* mask = ballot(b, x[0]); const Entry& part : b.elements(0))
    b.write(part, u64, std::exchange(mask, b.getInt64(0)));
  return nullptr;
}

Value* permute(Body& b, Values x) {
  const bool is_flag = b.it.type.bits() < 32;
  Value* words = b.CreateBitCast(is_flag ? b.CreateZExt(x[0], b.getInt32Ty()) : x[0],
                                 llvm::FixedVectorType::get(b.getInt32Ty(), divide_up(b.it.type.bits(), 32)));
  for (unsigned i = 0; i < b.lanes_of(words); ++i)
    words = b.CreateInsertElement(words,
                                  b.call_intrinsic(b.getInt32Ty(), intrinsic::amdgcn_ds_bpermute,
                                                   {b.CreateShl(x[1], 2), b.CreateExtractElement(words, i)}),
                                  i);
  return b.CreateSelect(x[3], x[2],
                        is_flag ? b.CreateTrunc(b.CreateExtractElement(words, uint64_t{0}), x[0]->getType())
                                : b.CreateBitCast(words, x[0]->getType()));
}

// clang-format off
constexpr Row lanes_table[] = {
    {96, "activelanecount", integers, "c",
     ROW { return widened(b, b.CreateUnaryIntrinsic(intrinsic::ctpop, ballot(b, x[0]))); }},
    {97, "activelaneid", any, "", ROW { return count_lower_lanes(b, ballot(b, b.getTrue())); }},
    {98, "activelanemask", any, "c", lane_mask},
    {99, "activelanepermute", Type::raw, "tutc", permute},
    {132, "laneid", any, "", ROW { return count_lower_lanes(b, b.getInt64(UINT64_MAX)); }},
};
// clang-format on

}  // namespace

std::span<const Row> lanes_rows() { return lanes_table; }

}  // namespace tercel::brig
