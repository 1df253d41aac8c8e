kfd_headers = declare_dependency(include_directories: 'uapi')

device_sources += files(
  'buffer.cpp',
  'device.cpp',
  'flight.cpp',
  'gpu.cpp',
  'handover.cpp',
  'hardware_queue.cpp',
  'heap.cpp',
  'interrupts.cpp',
  'kfd.cpp',
  'pager.cpp',
  'queue.cpp',
  'ring.cpp',
  'ring_pool.cpp',
  'scratch.cpp',
  'topology.cpp',
  'transfer.cpp',
)

rocm_code = custom_target(input: '../../core/formats/target.cpp', output: 'rocm-code.bin',
  depend_files: ['code/kernels.c', 'code/layout.h', 'code/trap_handler.S'],
  command: [find_program('code/build.sh'), llvm_prefix / 'bin', '@OUTPUT@', '@INPUT@'])
device_sources += custom_target(input: ['code/embed.s', rocm_code], output: 'rocm-code.o',
  command: [clang, '-I', '@OUTDIR@', '-c', '@INPUT0@', '-o', '@OUTPUT@'])
