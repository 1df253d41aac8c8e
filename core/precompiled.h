// Precompiled for the core and the libraries on it. It holds only headers that seldom change.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <unordered_map>
#include <variant>

#include "core/base/error.h"
#include "core/base/types.h"
