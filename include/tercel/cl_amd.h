/* AMD's OpenCL extensions that Khronos' <CL/cl_ext.h> does not declare.
 * clGetExtensionFunctionAddressForPlatform gives each function's address. */
#pragma once

#include <CL/cl.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Transfers between a file and a buffer, known as SSG. */
#ifndef cl_amd_liquid_flash
#define cl_amd_liquid_flash 1

typedef struct _cl_file_amd* cl_file_amd;
typedef cl_uint cl_file_flags_amd;
typedef cl_uint cl_file_info_amd;

/* cl_file_flags_amd: exactly one of these. */
#define CL_FILE_READ_ONLY_AMD (1 << 0)
#define CL_FILE_WRITE_ONLY_AMD (1 << 1)
#define CL_FILE_READ_WRITE_AMD (1 << 2)

/* cl_file_info_amd */
#define CL_FILE_BLOCK_SIZE_AMD 0x4085 /* cl_uint */
#define CL_FILE_SIZE_AMD 0x4086       /* cl_ulong */

/* cl_command_type */
#define CL_COMMAND_READ_SSG_FILE_AMD 0x4083
#define CL_COMMAND_WRITE_SSG_FILE_AMD 0x4087

/* An error code, although it is positive. */
#define CL_INVALID_FILE_OBJECT_AMD 0x4084

typedef cl_file_amd (*clCreateSsgFileObjectAMD_fn)(cl_context context, cl_file_flags_amd flags,
                                                   const wchar_t* name, cl_int* error);
typedef cl_int (*clGetSsgFileObjectInfoAMD_fn)(cl_file_amd file, cl_file_info_amd query, size_t capacity,
                                               void* value, size_t* size);
typedef cl_int (*clRetainSsgFileObjectAMD_fn)(cl_file_amd file);
typedef cl_int (*clReleaseSsgFileObjectAMD_fn)(cl_file_amd file);

/* From the file to the buffer. */
typedef cl_int (*clEnqueueReadSsgFileAMD_fn)(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                             size_t buffer_offset, size_t size, cl_file_amd file,
                                             size_t file_offset, cl_uint wait_count, const cl_event* waits,
                                             cl_event* event);
/* From the buffer to the file, with the same arguments. */
typedef clEnqueueReadSsgFileAMD_fn clEnqueueWriteSsgFileAMD_fn;
#endif

/* Copies between buffers of two contexts. */
#ifndef cl_amd_copy_buffer_p2p
#define cl_amd_copy_buffer_p2p 1

/* cl_device_info */
#define CL_DEVICE_NUM_P2P_DEVICES_AMD 0x4088 /* cl_uint */
#define CL_DEVICE_P2P_DEVICES_AMD 0x4089     /* cl_device_id[] */

typedef cl_int (*clEnqueueCopyBufferP2PAMD_fn)(cl_command_queue queue, cl_mem src, cl_mem dst,
                                               size_t src_offset, size_t dst_offset, size_t size,
                                               cl_uint wait_count, const cl_event* waits, cl_event* event);
#endif

/* Programs in gfx assembly. */
#ifndef cl_amd_assembly_program
#define cl_amd_assembly_program 1

typedef cl_program (*clCreateProgramWithAssemblyAMD_fn)(cl_context context, cl_uint count,
                                                        const char** strings, const size_t* lengths,
                                                        cl_int* error);
#endif

#ifdef __cplusplus
}
#endif
