// The rules that commands on buffers share with those on images and on shared virtual memory.
#pragma once

#include "api/cl/queue/submission.h"

namespace tercel::cl {

// Whether any byte is on both sides.
bool overlaps(const Copy& copy);

// `position` is the offset or the address that the program gave for the range.
Status add_fill(Submission& submission, const Range& range, size_t position, const void* pattern,
                size_t pattern_size);

Status check_mapping(cl_map_flags flags, size_t size);

// Ends a command that maps `shown.src`, a part of the object, at `shown.dst`, which may be the same bytes.
Status submit_mapping(Submission& submission, Buffer& object, cl_map_flags flags, const Copy& shown,
                      cl_command_type type, cl_event* event, bool blocking);

Status check_migration_flags(cl_mem_migration_flags flags);

}  // namespace tercel::cl
