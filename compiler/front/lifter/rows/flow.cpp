// Branches, jumps, calls and the ways in which a wave ends. Their traits are all their meaning.

#include "compiler/front/lifter/rows/rows.h"

namespace tercel::lifter {

void add_flow_rows(Table& table) {
  auto branch_if = [](Register tested, bool if_set) {
    return Traits{.flow = Flow::branch_if, .condition = {tested, if_set}};
  };
  table.add({
      {"s_branch", nullptr, {.flow = Flow::branch}},
      {"s_cbranch_scc0", nullptr, branch_if(scc_register, false)},
      {"s_cbranch_scc1", nullptr, branch_if(scc_register, true)},
      {"s_cbranch_vccz", nullptr, branch_if(vcc, false)},
      {"s_cbranch_vccnz", nullptr, branch_if(vcc, true)},
      {"s_cbranch_execz", nullptr, branch_if(exec, false)},
      {"s_cbranch_execnz", nullptr, branch_if(exec, true)},
      {"s_setpc_b64", nullptr, {.flow = Flow::jump}},
      {"s_swappc_b64", nullptr, {.flow = Flow::call}},
      {"s_call_b64", nullptr, {.flow = Flow::relative_call}},
      {"s_endpgm", nullptr, {.flow = Flow::end}},
      {"s_code_end v_illegal", nullptr, {.flow = Flow::illegal}},
      // With no debugger, its trap does nothing.
      {"s_trap", [](Machine& machine) { machine.ignore_modifiers(); }, {.flow = Flow::trap}},
  });
}

}  // namespace tercel::lifter
