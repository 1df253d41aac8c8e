// The commands on memory, carried out by the host for any device. Large ones use all cores, and a bad host
// pointer is an error. Memory that the host cannot touch is left to the device that owns it.
#pragma once

#include "core/queue/command.h"

namespace tercel {

Status run_on_host(const Copy& copy);
Status run_on_host(const Fill& fill);
Status run_on_host(const WaitValue& wait);
Status run_on_host(const WriteValue& write);

}  // namespace tercel
