core_sources = files(
  'aql.cpp',
  'bundle.cpp',
  'cache.cpp',
  'command.cpp',
  'compiler.cpp',
  'container.cpp',
  'cooperative.cpp',
  'descriptor.cpp',
  'device.cpp',
  'environment.cpp',
  'event.cpp',
  'fault_guard.cpp',
  'file.cpp',
  'host_service.cpp',
  'hostcall_buffer.cpp',
  'kernel_heap.cpp',
  'image.cpp',
  'image_descriptor.cpp',
  'image_format.cpp',
  'launch.cpp',
  'log.cpp',
  'memory.cpp',
  'notifier.cpp',
  'printf.cpp',
  'printf_format.cpp',
  'program.cpp',
  'sharing.cpp',
  'signal.cpp',
  'staging.cpp',
  'target.cpp',
  'thread.cpp',
  'virtual_memory.cpp',
)

# The files besides Tercel's own that affect compiled code. Cache keys cover them, and scripts/bundle packs them.
clang_resources = run_command(clang, '-print-resource-dir', check: true).stdout().strip()
toolchain_files = [
  llvm_prefix / 'lib/libLLVM.so.22.1',
  llvm_prefix / 'lib/libclang-cpp.so.22.1',
  llvm_prefix / 'bin/ld.lld',
  clang_resources / 'include',
  get_option('hip_headers') / 'hip',
]
core_args = ['-DTERCEL_TOOLCHAIN_FILES="@0@"'.format('","'.join(toolchain_files))]
configure_file(output: 'toolchain-files', command: ['printf', '%s\n', toolchain_files], capture: true)
