/* The finalization extension, which compiles HSAIL. It stands in for <hsa/hsa_ext_finalize.h>. */
#pragma once

#include "hsa.h"

#ifdef __cplusplus
extern "C" {
#endif

/* More values of hsa_status_t. */
enum {
  HSA_EXT_STATUS_ERROR_INVALID_PROGRAM = 0x2000,
  HSA_EXT_STATUS_ERROR_INVALID_MODULE = 0x2001,
  HSA_EXT_STATUS_ERROR_INCOMPATIBLE_MODULE = 0x2002,
  HSA_EXT_STATUS_ERROR_MODULE_ALREADY_INCLUDED = 0x2003,
  HSA_EXT_STATUS_ERROR_SYMBOL_MISMATCH = 0x2004,
  HSA_EXT_STATUS_ERROR_FINALIZATION_FAILED = 0x2005,
  HSA_EXT_STATUS_ERROR_DIRECTIVE_MISMATCH = 0x2006,
};

/* The first byte of a BRIG module. */
typedef struct BrigModuleHeader* BrigModule_t;
typedef BrigModule_t hsa_ext_module_t;

typedef struct hsa_ext_program_s {
  uint64_t handle;
} hsa_ext_program_t;

typedef enum {
  HSA_EXT_PROGRAM_INFO_MACHINE_MODEL = 0,
  HSA_EXT_PROGRAM_INFO_PROFILE = 1,
  HSA_EXT_PROGRAM_INFO_DEFAULT_FLOAT_ROUNDING_MODE = 2,
} hsa_ext_program_info_t;

typedef enum { HSA_EXT_FINALIZER_CALL_CONVENTION_AUTO = -1 } hsa_ext_finalizer_call_convention_t;

/* Promises about every launch. Zeros promise nothing. */
typedef struct hsa_ext_control_directives_s {
  uint64_t control_directives_mask;
  uint16_t break_exceptions_mask, detect_exceptions_mask;
  uint32_t max_dynamic_group_size;
  uint64_t max_flat_grid_size;
  uint32_t max_flat_workgroup_size, reserved1;
  uint64_t required_grid_size[3];
  hsa_dim3_t required_workgroup_size;
  uint8_t required_dim, reserved2[75];
} hsa_ext_control_directives_t;

hsa_status_t hsa_ext_program_create(hsa_machine_model_t model, hsa_profile_t profile,
                                    hsa_default_float_rounding_mode_t rounding, const char* options,
                                    hsa_ext_program_t* program);
hsa_status_t hsa_ext_program_destroy(hsa_ext_program_t program);
hsa_status_t hsa_ext_program_add_module(hsa_ext_program_t program, hsa_ext_module_t module);
hsa_status_t hsa_ext_program_iterate_modules(
    hsa_ext_program_t program, hsa_status_t (*visit)(hsa_ext_program_t, hsa_ext_module_t, void*), void* data);
hsa_status_t hsa_ext_program_get_info(hsa_ext_program_t program, hsa_ext_program_info_t attribute,
                                      void* value);
hsa_status_t hsa_ext_program_finalize(hsa_ext_program_t program, hsa_isa_t isa, int32_t convention,
                                      hsa_ext_control_directives_t directives, const char* options,
                                      hsa_code_object_type_t type, hsa_code_object_t* code);

typedef struct hsa_ext_finalizer_1_00_pfn_s {
  TERCEL_HSA_ENTRY(hsa_ext_program_create);
  TERCEL_HSA_ENTRY(hsa_ext_program_destroy);
  TERCEL_HSA_ENTRY(hsa_ext_program_add_module);
  TERCEL_HSA_ENTRY(hsa_ext_program_iterate_modules);
  TERCEL_HSA_ENTRY(hsa_ext_program_get_info);
  TERCEL_HSA_ENTRY(hsa_ext_program_finalize);
} hsa_ext_finalizer_1_00_pfn_t;

#ifdef __cplusplus
}
#endif
