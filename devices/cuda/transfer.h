// Copies and fills on a stream. All calls are made within a scope of its GPU.
#pragma once

#include "core/queue/command.h"
#include "devices/cuda/driver.h"

namespace tercel::cuda {

// Whether issue() returns at once. The driver waits for the stream where it has to stage host memory.
bool is_asynchronous(const Copy& copy);
bool is_asynchronous(const Fill& fill);
bool is_asynchronous(const WriteValue& write);

// Unless the command is asynchronous, the stream must be idle.
Status issue(const Copy& copy, CUstream stream);
Status issue(const Fill& fill, CUstream stream);
Status issue(const WriteValue& write, CUstream stream);

// The word of a WaitValue. The stream must be idle.
Result<uint64_t> read_word(const Range& word, CUstream stream);

}  // namespace tercel::cuda
