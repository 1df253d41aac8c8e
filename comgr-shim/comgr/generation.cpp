// What differs between the two libraries. Each compiles this for itself.

#include <cstddef>

namespace tercel::comgr {

extern const int generation = TERCEL_COMGR_GENERATION;

#if TERCEL_COMGR_GENERATION == 2
// AMD moved this function from one node to another, so programs ask for it in either.
extern "C" int amd_comgr_get_isa_count(size_t* count);
extern "C" int tercel_later_isa_count(size_t* count) { return amd_comgr_get_isa_count(count); }
asm(".symver tercel_later_isa_count, amd_comgr_get_isa_count@amd_comgr_2.0");
#endif

}  // namespace tercel::comgr
