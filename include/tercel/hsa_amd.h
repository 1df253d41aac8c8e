/* The AMD extensions to HSA that Tercel implements. It stands in for <hsa/hsa_ext_amd.h>. */
#pragma once

#include "hsa.h"

#ifdef __cplusplus
extern "C" {
#endif

/* More values of hsa_status_t. */
enum {
  HSA_STATUS_ERROR_INVALID_MEMORY_POOL = 40,
  HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION = 41,
  HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION = 42,
  HSA_STATUS_ERROR_MEMORY_FAULT = 43,
  HSA_STATUS_CU_MASK_REDUCED = 44,
};

/* More attributes for hsa_agent_get_info and hsa_region_get_info. */
typedef enum {
  HSA_AMD_AGENT_INFO_CHIP_ID = 0xa000,
  HSA_AMD_AGENT_INFO_CACHELINE_SIZE = 0xa001,
  HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT = 0xa002,
  HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY = 0xa003,
  HSA_AMD_AGENT_INFO_DRIVER_NODE_ID = 0xa004,
  HSA_AMD_AGENT_INFO_MAX_ADDRESS_WATCH_POINTS = 0xa005,
  HSA_AMD_AGENT_INFO_BDFID = 0xa006,
  HSA_AMD_AGENT_INFO_MEMORY_WIDTH = 0xa007,
  HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY = 0xa008,
  HSA_AMD_AGENT_INFO_PRODUCT_NAME = 0xa009,
  HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU = 0xa00a,
  HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU = 0xa00b,
  HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES = 0xa00c,
  HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE = 0xa00d,
  HSA_AMD_AGENT_INFO_DOMAIN = 0xa00f,
  HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES = 0xa010,
  HSA_AMD_AGENT_INFO_UUID = 0xa011,
  HSA_AMD_AGENT_INFO_ASIC_REVISION = 0xa012,
  HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS = 0xa013,
  HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT = 0xa014,
} hsa_amd_agent_info_t;

typedef enum { HSA_AMD_REGION_INFO_HOST_ACCESSIBLE = 0xa000 } hsa_amd_region_info_t;

/* Memory pools */

typedef struct hsa_amd_memory_pool_s {
  uint64_t handle;
} hsa_amd_memory_pool_t;

typedef enum {
  HSA_AMD_SEGMENT_GLOBAL = 0,
  HSA_AMD_SEGMENT_READONLY = 1,
  HSA_AMD_SEGMENT_PRIVATE = 2,
  HSA_AMD_SEGMENT_GROUP = 3,
} hsa_amd_segment_t;

typedef enum {
  HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT = 1,
  HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED = 2,
  HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED = 4,
} hsa_amd_memory_pool_global_flag_t;

typedef enum {
  HSA_AMD_MEMORY_POOL_INFO_SEGMENT = 0,
  HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS = 1,
  HSA_AMD_MEMORY_POOL_INFO_SIZE = 2,
  HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED = 5,
  HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE = 6,
  HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT = 7,
  HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL = 15,
  HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE = 16,
} hsa_amd_memory_pool_info_t;

typedef enum {
  HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS = 0,
  HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS = 1,
  HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO = 2,
} hsa_amd_agent_memory_pool_info_t;

typedef enum {
  HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED = 0,
  HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT = 1,
  HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT = 2,
} hsa_amd_memory_pool_access_t;

hsa_status_t hsa_amd_agent_iterate_memory_pools(hsa_agent_t agent,
                                                hsa_status_t (*visit)(hsa_amd_memory_pool_t, void*),
                                                void* data);
hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute,
                                          void* value);
hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                                hsa_amd_agent_memory_pool_info_t attribute, void* value);
hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t flags,
                                          void** address);
hsa_status_t hsa_amd_memory_pool_free(void* address);

/* Memory */

typedef enum {
  HSA_EXT_POINTER_TYPE_UNKNOWN = 0,
  HSA_EXT_POINTER_TYPE_HSA = 1,
  HSA_EXT_POINTER_TYPE_LOCKED = 2,
  HSA_EXT_POINTER_TYPE_GRAPHICS = 3,
  HSA_EXT_POINTER_TYPE_IPC = 4,
} hsa_amd_pointer_type_t;

typedef struct hsa_amd_pointer_info_s {
  uint32_t size; /* of this structure, set by the caller */
  hsa_amd_pointer_type_t type;
  void *agentBaseAddress, *hostBaseAddress;
  size_t sizeInBytes;
  void* userData;
  hsa_agent_t agentOwner;
  uint32_t global_flags;
} hsa_amd_pointer_info_t;

hsa_status_t hsa_amd_pointer_info(const void* address, hsa_amd_pointer_info_t* info,
                                  void* (*allocate)(size_t), uint32_t* agent_count, hsa_agent_t** agents);
hsa_status_t hsa_amd_agents_allow_access(uint32_t agent_count, const hsa_agent_t* agents,
                                         const uint32_t* flags, const void* address);
hsa_status_t hsa_amd_memory_lock(void* address, size_t size, hsa_agent_t* agents, int agent_count,
                                 void** agent_address);
hsa_status_t hsa_amd_memory_unlock(void* address);
hsa_status_t hsa_amd_memory_fill(void* address, uint32_t value, size_t count);
hsa_status_t hsa_amd_memory_async_copy(void* dst, hsa_agent_t dst_agent, const void* src,
                                       hsa_agent_t src_agent, size_t size, uint32_t dependency_count,
                                       const hsa_signal_t* dependencies, hsa_signal_t completion);

/* Signals */

typedef enum { HSA_AMD_SIGNAL_AMD_GPU_ONLY = 1, HSA_AMD_SIGNAL_IPC = 2 } hsa_amd_signal_attribute_t;

/* Returns whether it should be called again. */
typedef bool (*hsa_amd_signal_handler)(hsa_signal_value_t value, void* data);

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t initial, uint32_t consumer_count,
                                   const hsa_agent_t* consumers, uint64_t attributes, hsa_signal_t* signal);
hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t condition,
                                          hsa_signal_value_t operand, hsa_amd_signal_handler handler,
                                          void* data);
uint32_t hsa_amd_signal_wait_any(uint32_t count, hsa_signal_t* signals, hsa_signal_condition_t* conditions,
                                 hsa_signal_value_t* operands, uint64_t timeout, hsa_wait_state_t hint,
                                 hsa_signal_value_t* value);

/* System events */

typedef enum { HSA_AMD_GPU_MEMORY_FAULT_EVENT = 0 } hsa_amd_event_type_t;

typedef enum {
  HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT = 0x01,
  HSA_AMD_MEMORY_FAULT_IMPRECISE = 0x20,
} hsa_amd_memory_fault_reason_t;

typedef struct hsa_amd_gpu_memory_fault_info_s {
  hsa_agent_t agent;
  uint64_t virtual_address;
  uint32_t fault_reason_mask;
} hsa_amd_gpu_memory_fault_info_t;

typedef struct hsa_amd_event_s {
  hsa_amd_event_type_t event_type;
  union {
    hsa_amd_gpu_memory_fault_info_t memory_fault;
  };
} hsa_amd_event_t;

typedef hsa_status_t (*hsa_amd_system_event_callback_t)(const hsa_amd_event_t* event, void* data);

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t handler, void* data);

#ifdef __cplusplus
}
#endif
