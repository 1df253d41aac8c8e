// What the device calls and the context calls share.
#pragma once

#include "api/hip/device/context.h"

namespace tercel::hip {

Status set_flags(Context& context, unsigned flags);

// Waits for the device, then frees what the program made on it.
Status reset(Context& context);

// Between the current device and `peer`.
Status enable_peer(int peer, unsigned flags);
Status disable_peer(int peer);

}  // namespace tercel::hip
