/* The HSA runtime API as Tercel implements it, for C and C++. The names and values are the HSA Foundation's,
 * so a program includes either this header or <hsa/hsa.h>. */
#pragma once

#include "hsa_core.h"
#include "hsa_executable.h"
