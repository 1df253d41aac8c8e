/* AMD's loader extension, which says what is loaded where. It stands in for <hsa/hsa_ven_amd_loader.h>.
 * The functions are not exported: hsa_system_get_major_extension_table gives them. */
#pragma once

#include "hsa.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_NONE = 0,
  HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_FILE = 1,
  HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY = 2,
} hsa_ven_amd_loader_code_object_storage_type_t;

typedef enum {
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_PROGRAM = 1,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_AGENT = 2,
} hsa_ven_amd_loader_loaded_code_object_kind_t;

typedef enum {
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_EXECUTABLE = 1,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_KIND = 2,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT = 3,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_TYPE = 4,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE = 5,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE = 6,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_FILE = 7,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA = 8,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE = 9,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE = 10,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH = 11,
  HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI = 12,
} hsa_ven_amd_loader_loaded_code_object_info_t;

typedef struct hsa_ven_amd_loader_segment_descriptor_s {
  hsa_agent_t agent;
  hsa_executable_t executable;
  hsa_ven_amd_loader_code_object_storage_type_t code_object_storage_type;
  const void* code_object_storage_base;
  size_t code_object_storage_size, code_object_storage_offset;
  const void* segment_base;
  size_t segment_size;
} hsa_ven_amd_loader_segment_descriptor_t;

hsa_status_t hsa_ven_amd_loader_query_host_address(const void* device_address, const void** host_address);
hsa_status_t hsa_ven_amd_loader_query_segment_descriptors(hsa_ven_amd_loader_segment_descriptor_t* segments,
                                                          size_t* count);
hsa_status_t hsa_ven_amd_loader_query_executable(const void* device_address, hsa_executable_t* executable);
hsa_status_t hsa_ven_amd_loader_executable_iterate_loaded_code_objects(
    hsa_executable_t executable, hsa_status_t (*visit)(hsa_executable_t, hsa_loaded_code_object_t, void*),
    void* data);
hsa_status_t hsa_ven_amd_loader_loaded_code_object_get_info(
    hsa_loaded_code_object_t code, hsa_ven_amd_loader_loaded_code_object_info_t attribute, void* value);
hsa_status_t hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(
    hsa_file_t file, size_t offset, size_t size, hsa_code_object_reader_t* reader);
hsa_status_t hsa_ven_amd_loader_iterate_executables(hsa_status_t (*visit)(hsa_executable_t, void*),
                                                    void* data);

/* The tables of versions 1.0, 1.1 and 1.2 are its first three, five and six members. */
typedef struct hsa_ven_amd_loader_1_03_pfn_s {
  TERCEL_HSA_ENTRY(hsa_ven_amd_loader_query_host_address);
  TERCEL_HSA_ENTRY(hsa_ven_amd_loader_query_segment_descriptors);
  TERCEL_HSA_ENTRY(hsa_ven_amd_loader_query_executable);
  TERCEL_HSA_ENTRY(hsa_ven_amd_loader_executable_iterate_loaded_code_objects);
  TERCEL_HSA_ENTRY(hsa_ven_amd_loader_loaded_code_object_get_info);
  TERCEL_HSA_ENTRY(hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size);
  TERCEL_HSA_ENTRY(hsa_ven_amd_loader_iterate_executables);
} hsa_ven_amd_loader_1_03_pfn_t;

#ifdef __cplusplus
}
#endif
