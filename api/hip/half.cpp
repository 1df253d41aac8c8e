// The conversions that host code built by HIP's compilers calls for _Float16.
#include <bit>
#include <cstdint>

extern "C" {

float __gnu_h2f_ieee(uint16_t bits) { return std::bit_cast<_Float16>(bits); }
uint16_t __gnu_f2h_ieee(float value) { return std::bit_cast<uint16_t>(static_cast<_Float16>(value)); }

}  // extern "C"
