// The types and values that are particular to generation 5 of the HIP ABI.
#pragma once

#include "include/tercel/hip.h"

namespace tercel::hip::v5 {

inline constexpr int version = 5'02'21153, last_version = 5'07'31921;

inline constexpr MemoryType host_memory{0}, device_memory{1}, array_memory{2}, unified_memory{3};

// The bits of hipDeviceProp_t::arch.
namespace feature {
inline constexpr uint32_t atomics = 0x7f;  // 32-bit, 64-bit and float, in global and shared memory
inline constexpr uint32_t doubles = 1 << 7;
inline constexpr uint32_t lane_exchange = 7 << 8;  // vote, ballot and shuffle
inline constexpr uint32_t system_fence = 1 << 12;
inline constexpr uint32_t grid_3d = 1 << 15;
}  // namespace feature

struct hipDeviceProp_t {
  char name[256];
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  int clockRate, memoryClockRate, memoryBusWidth;
  size_t totalConstMem;
  int major, minor, multiProcessorCount, l2CacheSize, maxThreadsPerMultiProcessor;
  int computeMode, clockInstructionRate;
  uint32_t arch;
  int concurrentKernels, pciDomainID, pciBusID, pciDeviceID;
  size_t maxSharedMemoryPerMultiProcessor;
  int isMultiGpuBoard, canMapHostMemory, gcnArch;
  char gcnArchName[256];
  int integrated, cooperativeLaunch, cooperativeMultiDeviceLaunch;
  int maxTexture1DLinear, maxTexture1D, maxTexture2D[2], maxTexture3D[3];
  unsigned *hdpMemFlushCntl, *hdpRegFlushCntl;
  size_t memPitch, textureAlignment, texturePitchAlignment;
  int kernelExecTimeoutEnabled, ECCEnabled, tccDriver;
  int cooperativeMultiDeviceUnmatchedFunc, cooperativeMultiDeviceUnmatchedGridDim;
  int cooperativeMultiDeviceUnmatchedBlockDim, cooperativeMultiDeviceUnmatchedSharedMem;
  int isLargeBar, asicRevision;
  int managedMemory, directManagedMemAccessFromHost, concurrentManagedAccess;
  int pageableMemoryAccess, pageableMemoryAccessUsesHostPageTables;
};

struct HIP_MEMCPY3D {
  struct Side {
    unsigned x, y, z, level;
    MemoryType type;
    const void *host, *device, *array;
    unsigned pitch, height;
  } src, dst;
  unsigned width, height, depth;
};

}  // namespace tercel::hip::v5
