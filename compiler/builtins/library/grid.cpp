// The barrier across a grid's groups, which AMD's hardware has in its global data share.
#include "real.h"

namespace {

constexpr int barrier_offset = 48;  // of DispatchPacket::grid_barrier

// The barrier's word counts arrivals below this, and rounds above.
constexpr u32 round = 1 << 16;

}  // namespace

namespace builtin {

// Holds the wave until `others` more have come.
void amdgcn_ds_gws_barrier(u32 others, u32 /*resource*/) {
  using Word = u32 __attribute__((address_space(1)));
  using Packet = const char __attribute__((address_space(4)));
  using Field = Word* const __attribute__((address_space(4)));
  Word* word = *(Field*)((Packet*)__builtin_amdgcn_dispatch_ptr() + barrier_offset);
  // The launch is not cooperative, so the other groups might never start.
  if (!word) __builtin_trap();

  u32 item = __builtin_amdgcn_workitem_id_x() | __builtin_amdgcn_workitem_id_y() << 10 |
             __builtin_amdgcn_workitem_id_z() << 20;
  u32 before = 0;
  if (item == u32(__builtin_amdgcn_readfirstlane(item))) {
    before = __scoped_atomic_fetch_add(word, 1, __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE);
    if (before % round == others)
      __scoped_atomic_fetch_add(word, round - others - 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
  }
  before = __builtin_amdgcn_readfirstlane(before);
  while ((__scoped_atomic_load_n(word, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE) ^ before) < round)
    __builtin_amdgcn_s_sleep(1);
}

}  // namespace builtin
