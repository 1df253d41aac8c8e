// What HIP and a tracer, such as AMD's roctracer, pass each other.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tercel::hip::trace {

enum class Domain : uint32_t { operations = 2, calls = 3 };
enum class Phase : uint32_t { enter, exit };
enum class Operation : uint32_t { dispatch, copy, barrier };

// OpenCL's types of command.
enum class Kind : uint32_t {
  kernel = 0x11f0,
  to_host = 0x11f3,
  from_host,
  on_device,
  rows_to_host = 0x1201,
  rows_from_host,
  rows_on_device,
  fill = 0x1207,
};

// hip_api_data_t. Generation 5's ends with its `arguments`, which are shorter.
struct CallData {
  static constexpr size_t generation5_argument_bytes = 816;

  uint64_t correlation_id;
  Phase phase;
  alignas(8) std::byte arguments[1496];
  uint64_t* phase_data;
};

// From generation 6 on, the tracer fills this in when a call begins.
struct CallHooks {
  CallData data;
  uint64_t tracers_own[2];
  void (*enter)(uint32_t call, CallHooks*);
  void (*exit)(uint32_t call, CallHooks*);
};

// activity_record_t
struct Record {
  Domain domain;
  Kind kind;
  Operation operation;
  uint64_t correlation_id, begin_ns, end_ns;
  int device;
  uint64_t queue;
  uintptr_t bytes_or_kernel_name;
};

// Returns 0 if it wants the call or the operation.
using Tracer = int (*)(Domain domain, uint32_t id, void* hooks_or_record);

// Generation 5's hooks.
using CallHook = void (*)(Domain domain, uint32_t call, const CallData* data, void* user);
using ActivityHook = CallData* (*)(uint32_t call, Record*, const void*, void* user);
using RecordIdHook = void (*)(uint64_t id);
using RecordHook = void (*)(Operation operation, Record* record, void* user);

}  // namespace tercel::hip::trace
