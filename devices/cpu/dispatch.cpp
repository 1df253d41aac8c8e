#include "devices/cpu/dispatch.h"

#include "core/program/program.h"
#include "core/services/hostcall_buffer.h"
#include "devices/cpu/worker.h"

namespace tercel::cpu {

Status execute(const Dispatch& dispatch) {
  Grid grid(dispatch);
  if (dispatch.hostcall_buffer) dispatch.hostcall_buffer->begin_dispatch(&dispatch);
  run_groups(grid);
  Status outcome = grid.error.take();
  if (!outcome)
    outcome = fail(outcome.error().kind, "kernel {} failed: {}", dispatch.kernel->display_name(),
                   outcome.error().message);
  return dispatch.finish(std::move(outcome));
}

}  // namespace tercel::cpu
