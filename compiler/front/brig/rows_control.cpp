// Branches, calls, traps and exceptions.
#include "compiler/front/brig/rows.h"

namespace tercel::brig {
namespace {

// clang-format off
constexpr Row control_table[] = {
    {84, "cbr", any, "", ROW { return b.branch(b.read(0, b1), 1); }},
    {85, "br", any, "", ROW { return b.branch(nullptr, 0); }},
    {86, "sbr", integers, "", ROW { return b.branch_by_index(b.read(0, b.it.type)); }},
    {100, "call", any, "", ROW { return b.call(nullptr); }},
    {101, "scall", integers, "t", ROW { return b.call(x[0]); }},
    {102, "icall"},
    {103, "ret", any, "", ROW { return b.leave(); }},
    {104, "alloca"},
    {118, "cleardetectexcept"},
    {119, "getdetectexcept"},
    {120, "setdetectexcept"},
    {129, "debugtrap", any, "", emit<intrinsic::trap>},
};
// clang-format on

}  // namespace

std::span<const Row> control_rows() { return control_table; }

}  // namespace tercel::brig
