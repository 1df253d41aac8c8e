// Copies and fills. Large ones use all cores, and a bad host pointer is an error.
#pragma once

#include "core/queue/command.h"

namespace tercel::cpu {

Status execute(const Copy& copy);
Status execute(const Fill& fill);
Status execute(const WaitValue& wait);
Status execute(const WriteValue& write);

}  // namespace tercel::cpu
