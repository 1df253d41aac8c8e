device_sources += files(
  'check/blocks.cpp',
  'check/checker.cpp',
  'code.cpp',
  'device.cpp',
  'dispatch.cpp',
  'heap.cpp',
  'host.cpp',
  'pager.cpp',
  'queue.cpp',
  'thread_pool.cpp',
  'transfer.cpp',
  'worker.cpp',
)

codegen_sources += files(
  'codegen/address.cpp',
  'codegen/arithmetic.cpp',
  'codegen/assume_geometry.cpp',
  'codegen/atomics.cpp',
  'codegen/backend.cpp',
  'codegen/checks.cpp',
  'codegen/choose_layout.cpp',
  'codegen/full_loops.cpp',
  'codegen/generate.cpp',
  'codegen/host_calls.cpp',
  'codegen/interleave.cpp',
  'codegen/link.cpp',
  'codegen/lower_state.cpp',
  'codegen/machine.cpp',
  'codegen/memory.cpp',
  'codegen/primitives.cpp',
  'codegen/reciprocal_root.cpp',
  'codegen/recompute.cpp',
  'codegen/serial.cpp',
  'codegen/shapes.cpp',
  'codegen/spread_mask.cpp',
  'codegen/stride_loops.cpp',
  'codegen/strided.cpp',
  'codegen/survey.cpp',
  'codegen/vectorize.cpp',
  'codegen/wave.cpp',
  'codegen/widen_masks.cpp',
)

# clang-tidy reads the same file of flags.
runner_flags = files('standalone/compile_flags.txt')
runner_assembly = custom_target(input: 'standalone/runner.cpp', output: 'runner.s', depfile: 'runner.d',
  depend_files: runner_flags,
  command: [clang, '--config', runner_flags, '-I', meson.project_source_root(), get_option('werror') ? '-Werror' : [],
    '-MD', '-MF', '@DEPFILE@', '-S', '@INPUT@', '-o', '@OUTPUT@'])
codegen_sources += files('standalone/assembly.cpp')
codegen_sources += custom_target(input: ['standalone/embed.s', runner_assembly], output: 'runner.o',
  command: [clang, '-I', '@OUTDIR@', '-c', '@INPUT0@', '-o', '@OUTPUT@'])
