// What differs between the two libraries. Each compiles this for itself.

#include <cstddef>
#include <cstdint>

namespace tercel::comgr {

extern const int generation = TERCEL_COMGR_GENERATION;

#if TERCEL_COMGR_GENERATION == 2
// AMD moved this function from one node to another, so programs ask for it in either.
extern "C" int amd_comgr_get_isa_count(size_t* count);
extern "C" int tercel_later_isa_count(size_t* count) { return amd_comgr_get_isa_count(count); }
asm(".symver tercel_later_isa_count, amd_comgr_get_isa_count@amd_comgr_2.0");
#else
// ROCm 7.0 misspells this function's node.
extern "C" int amd_comgr_action_info_set_vfs(uint64_t info, bool is_used);
extern "C" int tercel_first_set_vfs(uint64_t info, bool is_used) {
  return amd_comgr_action_info_set_vfs(info, is_used);
}
asm(".symver tercel_first_set_vfs, amd_comgr_action_info_set_vfs@amd_comgr3.1");
#endif

}  // namespace tercel::comgr
