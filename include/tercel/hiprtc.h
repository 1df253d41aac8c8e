// The types and values of the hipRTC ABI.
#pragma once

// Applies X(name, value) to each result.
#define TERCEL_HIPRTC_RESULTS(X)                           \
  X(HIPRTC_SUCCESS, 0)                                     \
  X(HIPRTC_ERROR_OUT_OF_MEMORY, 1)                         \
  X(HIPRTC_ERROR_PROGRAM_CREATION_FAILURE, 2)              \
  X(HIPRTC_ERROR_INVALID_INPUT, 3)                         \
  X(HIPRTC_ERROR_INVALID_PROGRAM, 4)                       \
  X(HIPRTC_ERROR_INVALID_OPTION, 5)                        \
  X(HIPRTC_ERROR_COMPILATION, 6)                           \
  X(HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE, 7)             \
  X(HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION, 8) \
  X(HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION, 9)   \
  X(HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID, 10)            \
  X(HIPRTC_ERROR_INTERNAL_ERROR, 11)

namespace tercel::hip::rtc {

#define TERCEL_HIPRTC_ENUMERATOR(name, value) name = (value),
enum hiprtcResult : int { TERCEL_HIPRTC_RESULTS(TERCEL_HIPRTC_ENUMERATOR) HIPRTC_ERROR_LINKING = 100 };
#undef TERCEL_HIPRTC_ENUMERATOR

enum class LinkOption : int { error_log = 5, error_log_bytes = 6 };
enum class InputType : int { bitcode = 100, bundle, archive };

}  // namespace tercel::hip::rtc
