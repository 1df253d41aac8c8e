device_sources += files(
  'check/blocks.cpp',
  'check/checker.cpp',
  'code.cpp',
  'device.cpp',
  'dispatch.cpp',
  'grid.cpp',
  'heap.cpp',
  'host.cpp',
  'pager.cpp',
  'queue.cpp',
  'worker.cpp',
)

codegen_sources += files(
  'codegen/emit/address.cpp',
  'codegen/emit/arithmetic.cpp',
  'codegen/emit/atomics.cpp',
  'codegen/emit/builder.cpp',
  'codegen/emit/memory.cpp',
  'codegen/emit/primitives.cpp',
  'codegen/emit/run.cpp',
  'codegen/emit/serial.cpp',
  'codegen/emit/strided.cpp',
  'codegen/emit/vectorize.cpp',
  'codegen/emit/wave.cpp',
  'codegen/generate.cpp',
  'codegen/plan/apply_layout.cpp',
  'codegen/plan/choose_layout.cpp',
  'codegen/plan/count_work.cpp',
  'codegen/plan/full_loops.cpp',
  'codegen/plan/legal_layouts.cpp',
  'codegen/plan/score.cpp',
  'codegen/plan/shapes.cpp',
  'codegen/plan/stride_loops.cpp',
  'codegen/plan/survey.cpp',
  'codegen/prepare/assume_geometry.cpp',
  'codegen/prepare/checks.cpp',
  'codegen/prepare/host_calls.cpp',
  'codegen/prepare/interleave.cpp',
  'codegen/prepare/lower_state.cpp',
  'codegen/prepare/recompute.cpp',
  'codegen/x86/link.cpp',
  'codegen/x86/machine.cpp',
  'codegen/x86/reciprocal_root.cpp',
  'codegen/x86/spread_mask.cpp',
  'codegen/x86/widen_masks.cpp',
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
