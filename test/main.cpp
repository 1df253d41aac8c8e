// Catch2's main(), for version 2. Version 3 has a library for it.
#define CATCH_CONFIG_MAIN
#include "catch.h"
