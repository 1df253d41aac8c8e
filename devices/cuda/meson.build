device_sources += files(
  'code.cpp',
  'device.cpp',
  'driver.cpp',
  'flight.cpp',
  'gpu.cpp',
  'heap.cpp',
  'pager.cpp',
  'queue.cpp',
  'timer.cpp',
  'transfer.cpp',
)

codegen_sources += files(
  'codegen/alignment.cpp',
  'codegen/arithmetic.cpp',
  'codegen/generate.cpp',
  'codegen/items.cpp',
  'codegen/launch_loads.cpp',
  'codegen/lockstep.cpp',
  'codegen/machine.cpp',
  'codegen/mend_ptx.cpp',
  'codegen/ordering.cpp',
  'codegen/retarget.cpp',
  'codegen/state.cpp',
  'codegen/variables.cpp',
  'codegen/warp.cpp',
  'codegen/wave_plan.cpp',
)
