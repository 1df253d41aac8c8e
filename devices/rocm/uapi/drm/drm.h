// Linux's kfd_ioctl.h includes this for its integer types alone, and Debian does not have it.
#pragma once

#include <linux/types.h>
