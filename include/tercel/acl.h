/* The functions of ACL 0.8, AMD's older compiler library. Link with -lamdhsail64. An `error` may be null. */
#pragma once

#include "acl_types.h"

/* C++ passes these by reference, and C by address. */
#ifdef __cplusplus
typedef const aclTargetInfo& aclTargetRef;
typedef aclKernelStats& aclKernelStatsRef;
extern "C" {
#else
typedef const aclTargetInfo* aclTargetRef;
typedef aclKernelStats* aclKernelStatsRef;
#endif

/* Compilers */
aclCompiler* aclCompilerInit(aclCompilerOptions* options, acl_error* error);
acl_error aclCompilerFini(aclCompiler* compiler);
aclCLVersion aclCompilerVersion(aclCompiler* compiler, acl_error* error);
uint32_t aclVersionSize(aclCLVersion version, acl_error* error);
const char* aclGetErrorString(acl_error error);
const char* aclGetCompilerLog(aclCompiler* compiler);

/* Targets. With null `names`, the first two give the count. */
acl_error aclGetArchInfo(const char** names, size_t* count);
acl_error aclGetDeviceInfo(const char* architecture, const char** names, size_t* count);
aclTargetInfo aclGetTargetInfo(const char* architecture, const char* device, acl_error* error);
aclTargetInfo aclGetTargetInfoFromChipID(const char* architecture, uint32_t chip_id, acl_error* error);
const char* aclGetArchitecture(aclTargetRef target);
const char* aclGetFamily(aclTargetRef target);
const char* aclGetChip(aclTargetRef target);
uint64_t aclGetChipOptions(aclTargetRef target);

/* Binaries */
aclBinary* aclBinaryInit(size_t struct_size, const aclTargetInfo* target, const aclBinaryOptions* options,
                         acl_error* error);
aclBinary* aclCreateFromBinary(const aclBinary* binary, aclBIFVersion version);
acl_error aclBinaryFini(aclBinary* binary);
aclBIFVersion aclBinaryVersion(const aclBinary* binary);
aclBinary* aclReadFromFile(const char* path, acl_error* error);
aclBinary* aclReadFromMem(const void* memory, size_t size, acl_error* error);
acl_error aclWriteToFile(aclBinary* binary, const char* path);
acl_error aclWriteToMem(aclBinary* binary, void** memory, size_t* size);
acl_error aclFreeMem(aclBinary* binary, void* memory);
bool aclValidateBinaryImage(const void* image, size_t size, unsigned image_types);
void aclDumpBinary(const aclBinary* binary);

/* Their contents. What is extracted belongs to the binary. */
acl_error aclInsertSection(aclCompiler* compiler, aclBinary* binary, const void* data, size_t size,
                           aclSections id);
acl_error aclInsertSymbol(aclCompiler* compiler, aclBinary* binary, const void* data, size_t size,
                          aclSections id, const char* symbol);
const void* aclExtractSection(aclCompiler* compiler, const aclBinary* binary, size_t* size, aclSections id,
                              acl_error* error);
const void* aclExtractSymbol(aclCompiler* compiler, const aclBinary* binary, size_t* size, aclSections id,
                             const char* symbol, acl_error* error);
acl_error aclRemoveSection(aclCompiler* compiler, aclBinary* binary, aclSections id);
acl_error aclRemoveSymbol(aclCompiler* compiler, aclBinary* binary, aclSections id, const char* symbol);
const void* aclRetrieveType(aclCompiler* compiler, const aclBinary* binary, const char* name, size_t* size,
                            aclType type, acl_error* error);
acl_error aclSetType(aclCompiler* compiler, aclBinary* binary, const char* name, aclType type,
                     const void* data, size_t size);
const void* aclGetDeviceBinary(aclCompiler* compiler, const aclBinary* binary, const char* kernel,
                               size_t* size, acl_error* error);

/* Compiling */
acl_error aclCompile(aclCompiler* compiler, aclBinary* binary, const char* options, aclType from, aclType to,
                     aclLogFunction log);
acl_error aclLink(aclCompiler* compiler, aclBinary* binary, unsigned count, aclBinary** libraries,
                  aclType type, const char* options, aclLogFunction log);
acl_error aclConvertType(aclCompiler* compiler, aclBinary* binary, const char* name, aclType from);
acl_error aclDisassemble(aclCompiler* compiler, aclBinary* binary, const char* kernel, aclLogFunction print);

/* Kernels. With a null `answer`, a query gives the size. */
acl_error aclQueryInfo(aclCompiler* compiler, const aclBinary* binary, aclQueryType query, const char* kernel,
                       void* answer, size_t* size);
acl_error aclDbgAddArgument(aclCompiler* compiler, aclBinary* binary, const char* kernel, const char* name,
                            bool by_value);
acl_error aclDbgRemoveArgument(aclCompiler* compiler, aclBinary* binary, const char* kernel,
                               const char* name);
acl_error aclInsertKernelStatistics(aclCompiler* compiler, aclBinary* binary);
void aclGetKstatsSI(const void* code_object, aclKernelStatsRef statistics);

/* Host code */
aclJITObjectImage aclJITObjectImageCreate(aclCompiler* compiler, const void* object, size_t size,
                                          aclBinary* binary, acl_error* error);
aclJITObjectImage aclJITObjectImageCopy(aclCompiler* compiler, const void* object, size_t size,
                                        acl_error* error);
acl_error aclJITObjectImageFinalize(aclCompiler* compiler, aclJITObjectImage image);
acl_error aclJITObjectImageDestroy(aclCompiler* compiler, aclJITObjectImage image);
size_t aclJITObjectImageSize(aclCompiler* compiler, aclJITObjectImage image, acl_error* error);
const char* aclJITObjectImageData(aclCompiler* compiler, aclJITObjectImage image, acl_error* error);
size_t aclJITObjectImageGetGlobalsSize(aclCompiler* compiler, aclJITObjectImage image, acl_error* error);
acl_error aclJITObjectImageIterateSymbols(aclCompiler* compiler, aclJITObjectImage image,
                                          aclJITSymbolCallback visit, void* data);
char* aclJITObjectImageDisassembleKernel(aclCompiler* compiler, constAclJITObjectImage image,
                                         const char* kernel, acl_error* error);

/* The type of the symbol __OpenCL_<kernel>_stub. It returns 0 once the whole range has run. */
typedef int (*aclKernelStub)(void* const* arguments, unsigned dimensions, const size_t* global_size,
                             const size_t* local_size);

#ifdef __cplusplus
}
#endif
