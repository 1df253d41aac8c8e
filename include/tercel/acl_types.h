/* The values and structures of ACL 0.8, AMD's older compiler library. docs/acl.md says which have a use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each enumeration counts up from its first value. */
/* clang-format off */
typedef enum {
  ACL_SUCCESS, ACL_ERROR, ACL_INVALID_ARG, ACL_OUT_OF_MEM, ACL_SYS_ERROR, ACL_UNSUPPORTED, ACL_ELF_ERROR,
  ACL_INVALID_FILE, ACL_INVALID_COMPILER, ACL_INVALID_TARGET, ACL_INVALID_BINARY, ACL_INVALID_OPTION,
  ACL_INVALID_TYPE, ACL_INVALID_SECTION, ACL_INVALID_SYMBOL, ACL_INVALID_QUERY, ACL_FRONTEND_FAILURE,
  ACL_INVALID_BITCODE, ACL_LINKER_ERROR, ACL_OPTIMIZER_ERROR, ACL_CODEGEN_ERROR, ACL_ISAGEN_ERROR,
  ACL_INVALID_SOURCE, ACL_LIBRARY_ERROR, ACL_INVALID_SPIR, ACL_LWVERIFY_FAIL, ACL_HWVERIFY_FAIL,
  ACL_SPIRV_LOAD_FAIL, ACL_SPIRV_SAVE_FAIL, ACL_LAST_ERROR
} acl_error;

typedef enum {
  ACL_VERSION_ERROR, ACL_VERSION_0_7, ACL_VERSION_0_8, ACL_VERSION_0_8_1, ACL_VERSION_0_9, ACL_VERSION_1_0,
  ACL_VERSION_LAST
} aclCLVersion;

/* The last is Tercel's addition. */
typedef enum {
  aclError, aclX86, aclAMDIL, aclHSAIL, aclX64, aclHSAIL64, aclAMDIL64, aclLast, aclAMDGCN
} aclDevType;

/* Bit numbers in aclDevCaps::flags. */
typedef enum {
  capError, capFMA, capImageSupport, capSaveSOURCE, capSaveLLVMIR, capSaveCG, capSaveEXE, capSaveAMDIL,
  capSaveHSAIL, capEncrypted, capSaveDISASM, capSaveAS, capSaveSPIR, capDumpLast
} compDeviceCaps;

typedef enum {
  ACL_TYPE_DEFAULT, ACL_TYPE_OPENCL, ACL_TYPE_LLVMIR_TEXT, ACL_TYPE_LLVMIR_BINARY, ACL_TYPE_SPIR_TEXT,
  ACL_TYPE_SPIR_BINARY, ACL_TYPE_AMDIL_TEXT, ACL_TYPE_AMDIL_BINARY, ACL_TYPE_HSAIL_TEXT, ACL_TYPE_HSAIL_BINARY,
  ACL_TYPE_X86_TEXT, ACL_TYPE_X86_BINARY, ACL_TYPE_CG, ACL_TYPE_SOURCE, ACL_TYPE_ISA, ACL_TYPE_HEADER,
  ACL_TYPE_RSLLVMIR_BINARY, ACL_TYPE_SPIRV_BINARY, ACL_TYPE_ASM_TEXT, ACL_TYPE_LAST
} aclType;

typedef enum {
  aclBIFVersionError, aclBIFVersion20, aclBIFVersion21, aclBIFVersion30, aclBIFVersion31, aclBIFVersionCAL,
  aclBIFVersionLast, aclBIFVersionLatest = aclBIFVersion31
} aclBIFVersion;

typedef enum {
  aclLLVMIR, aclSOURCE, aclILTEXT, aclASTEXT, aclCAL, aclDLL, aclSTRTAB, aclSYMTAB, aclRODATA, aclSHSTRTAB,
  aclNOTES, aclCOMMENT, aclILDEBUG, aclDEBUG_INFO, aclDEBUG_ABBREV, aclDEBUG_LINE, aclDEBUG_PUBNAMES,
  aclDEBUG_PUBTYPES, aclDEBUG_LOC, aclDEBUG_ARANGES, aclDEBUG_RANGES, aclDEBUG_MACINFO, aclDEBUG_STR,
  aclDEBUG_FRAME, aclJITBINARY, aclCODEGEN, aclTEXT, aclINTERNAL, aclSPIR, aclHEADER, aclBRIG, aclBRIGxxx1,
  aclBRIGxxx2, aclBRIGxxx3, aclHSADEBUG, aclKSTATS, aclSPIRV, aclLAST
} aclSections;

typedef enum {
  RT_ABI_VERSION, RT_DEVICE_NAME, RT_MEM_SIZES, RT_GPU_FUNC_CAPS, RT_GPU_FUNC_ID, RT_GPU_DEFAULT_ID,
  RT_WORK_GROUP_SIZE, RT_WORK_REGION_SIZE, RT_ARGUMENT_ARRAY, RT_GPU_PRINTF_ARRAY, RT_CPU_BARRIER_NAMES,
  RT_DEVICE_ENQUEUE, RT_KERNEL_INDEX, RT_KERNEL_NAME, RT_KERNEL_NAMES, RT_CONTAINS_LLVMIR, RT_CONTAINS_OPTIONS,
  RT_CONTAINS_BRIG, RT_CONTAINS_HSAIL, RT_CONTAINS_ISA, RT_CONTAINS_LOADER_MAP, RT_CONTAINS_SPIR,
  RT_NUM_KERNEL_HIDDEN_ARGS, RT_CONTAINS_SPIRV, RT_WAVES_PER_SIMD_HINT, RT_WORK_GROUP_SIZE_HINT, RT_VEC_TYPE_HINT,
  RT_LAST_TYPE
} aclQueryType;

/* Indexes of aclMetadata::gpuRes and aclMetadata::mem. */
typedef enum { RT_RES_UAV, RT_RES_PRI, RT_RES_LDS, RT_RES_GDS, RT_RES_CON, RT_RES_LAST } aclGPUResource;
typedef enum {
  RT_MEM_HW_LOCAL, RT_MEM_SW_LOCAL, RT_MEM_HW_PRIVATE, RT_MEM_SW_PRIVATE, RT_MEM_HW_REGION, RT_MEM_SW_REGION,
  RT_MEM_LAST
} aclGPUMemSizes;

typedef enum {
  ARG_TYPE_ERROR, ARG_TYPE_SAMPLER, ARG_TYPE_IMAGE, ARG_TYPE_COUNTER, ARG_TYPE_VALUE, ARG_TYPE_POINTER,
  ARG_TYPE_SEMAPHORE, ARG_TYPE_QUEUE, ARG_TYPE_LAST
} aclArgType;

typedef enum {
  DATATYPE_ERROR, DATATYPE_i1, DATATYPE_i8, DATATYPE_i16, DATATYPE_i32, DATATYPE_i64, DATATYPE_u8, DATATYPE_u16,
  DATATYPE_u32, DATATYPE_u64, DATATYPE_f16, DATATYPE_f32, DATATYPE_f64, DATATYPE_f80, DATATYPE_f128,
  DATATYPE_struct, DATATYPE_union, DATATYPE_event, DATATYPE_opaque, DATATYPE_unknown, DATATYPE_LAST
} aclArgDataType;

typedef enum {
  PTR_MT_ERROR, PTR_MT_GLOBAL, PTR_MT_SCRATCH_EMU, PTR_MT_LDS_EMU, PTR_MT_UAV, PTR_MT_CONSTANT_EMU, PTR_MT_GDS_EMU,
  PTR_MT_LDS, PTR_MT_SCRATCH, PTR_MT_CONSTANT, PTR_MT_GDS, PTR_MT_UAV_SCRATCH, PTR_MT_UAV_CONSTANT, PTR_MT_LAST
} aclMemoryType;

typedef enum { ACCESS_TYPE_ERROR, ACCESS_TYPE_RO, ACCESS_TYPE_WO, ACCESS_TYPE_RW, ACCESS_TYPE_LAST } aclAccessType;

/* These two are sets of bits. */
typedef enum {
  RT_COMPILER_WRITE = 0x1, RT_DATA_SECTION = 0x2, RT_WGS = 0x4, RT_LIMIT_WGS = 0x8, RT_PACKED_REGS = 0x10,
  RT_64BIT_ABI = 0x20, RT_PRINTF = 0x40, RT_ARENA_UAV = 0x80, RT_LRP_MEM = 0x100, RT_INDEX_TEMPS = 0x200,
  RT_WRS = 0x400, RT_GWS = 0x800, RT_SWGWS = 0x1000
} aclGPUCaps;
typedef enum { BINARY_TYPE_ELF = 0x1, BINARY_TYPE_LLVM = 0x2, BINARY_TYPE_SPIRV = 0x4 } aclBinaryImageType;
/* clang-format on */

typedef void* (*AllocFunc)(size_t size);
typedef void (*FreeFunc)(void* memory);
typedef void (*aclLogFunction)(const char* text, size_t size);
typedef bool (*aclJITSymbolCallback)(const char* name, const void* address, void* data);

typedef struct _acl_compiler_rec_0_8_1 aclCompiler;
typedef void* aclJITObjectImage;
typedef const void* constAclJITObjectImage;

/* A structure's first field is its size. Those of version 0.8 end before `alloc`. */

typedef struct _acl_compiler_opts_rec_0_8_1 {
  size_t struct_size;
  const char *clLib, *feLib, *optLib, *linkLib, *cgLib, *beLib, *scLib; /* not read */
  AllocFunc alloc;
  FreeFunc dealloc;
} aclCompilerOptions;

typedef struct _acl_binary_opts_rec_0_8_1 {
  size_t struct_size;
  uint32_t elfclass, bitness; /* not read, like the next two */
  const char* temp_file;
  uint32_t kernelArgAlign;
  AllocFunc alloc;
  FreeFunc dealloc;
} aclBinaryOptions;

typedef struct _acl_target_info_rec_0_8 {
  size_t struct_size;
  aclDevType arch_id;
  uint32_t chip_id;
} aclTargetInfo;

typedef struct _acl_device_caps_rec_0_8 {
  size_t struct_size;
  uint32_t flags[4];
  uint32_t encryptCode;
} aclDevCaps;

typedef struct _acl_bif_rec_0_8_1 {
  size_t struct_size;
  aclTargetInfo target;
  void *bin, *options; /* private */
  aclBinaryOptions binOpts;
  aclDevCaps caps;
} aclBinary;

/* `cbOffset` is the argument's place in the kernarg segment. */
typedef struct _acl_md_arg_type_0_8 {
  size_t struct_size;
  size_t argNameSize, typeStrSize;
  const char *argStr, *typeStr;
  union {
    struct {
      unsigned ID, isKernelDefined, value;
    } sampler;
    struct {
      unsigned resID, cbNum, cbOffset;
      aclAccessType type;
      bool is2D, is1D, isArray, isBuffer;
    } image;
    struct {
      unsigned is32bit, resID, cbNum, cbOffset;
    } counter;
    struct {
      unsigned resID, cbNum, cbOffset;
    } sema;
    struct {
      unsigned numElements, cbNum, cbOffset;
      aclArgDataType data;
    } value;
    struct {
      unsigned numElements, cbNum, cbOffset, bufNum, align;
      aclArgDataType data;
      aclMemoryType memory;
      aclAccessType type;
      bool isVolatile, isRestrict, isPipe;
    } pointer;
    struct {
      unsigned numElements, cbNum, cbOffset;
      aclArgDataType data;
      aclMemoryType memory;
    } queue;
  } arg;
  aclArgType type;
  bool isConst;
} aclArgData;

typedef struct _acl_md_printf_fmt_0_8 {
  size_t struct_size;
  unsigned ID;
  size_t numSizes, fmtStrSize;
  uint32_t* argSizes;
  const char* fmtStr;
} aclPrintfFmt;

/* The start of a kernel's symbol __OpenCL_<name>_metadata, where its pointers are null. */
typedef struct _acl_metadata_0_8 {
  size_t struct_size;
  size_t data_size;
  uint32_t major, minor, revision;
  uint32_t gpuCaps, funcID, gpuRes[RT_RES_LAST];
  size_t wgs[3];
  uint32_t wrs[3];
  size_t kernelNameSize, deviceNameSize;
  size_t mem[RT_MEM_LAST];
  size_t numArgs, numPrintf;
  aclArgData* args;
  aclPrintfFmt* printf;
  const char *kernelName, *deviceName;
  bool enqueue_kernel;
  uint32_t kernel_index, numHiddenKernelArgs;
  size_t wavesPerSimdHint;
  size_t wsh[3];
  size_t vecTypeHintSize;
  const char* vth;
} aclMetadata;

typedef struct _acl_kernel_stats_0_8_1 {
  unsigned scratchRegs, scratchSize;
  unsigned availablevgprs, availablesgprs, usedvgprs, usedsgprs;
  unsigned availableldssize, usedldssize, availablestacksize, usedstacksize;
  unsigned wavefrontsize, wavefrontpersimd, threadsperworkgroup;
  unsigned reqdworkgroup_x, reqdworkgroup_y, reqdworkgroup_z;
} aclKernelStats;
