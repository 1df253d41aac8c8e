compiler_sources += files(
  '../../link/assembler.cpp',
  'build.cpp',
  '../../link/corrections.cpp', '../../link/device_libraries.cpp',
  '../../link/executable.cpp',
  '../../link/linker.cpp',
  '../../link/stored.cpp',
  'front_end.cpp',
  'options.cpp',
)
compiler_dependencies += cxx.find_library('clang-cpp', dirs: llvm_prefix / 'lib')

compiler_args += [
  '-DTERCEL_OPENCL_HEADER="@0@"'.format(clang_resources / 'include/opencl-c-base.h'),
  '-DTERCEL_LINKER="@0@"'.format(find_program(llvm_prefix / 'bin/ld.lld').full_path()),
]

device_libraries = []
foreach library : ['hip.bc', 'ockl.bc', 'ocml.bc', 'opencl.bc']
  device_libraries += get_option('device_libs') / library
endforeach
builtin_archive = custom_target(input: device_libraries, output: 'builtin_archive.a',
  command: [find_program('../../link/builtin_archive.sh'), llvm_prefix / 'bin', '@OUTPUT@', '@INPUT@'])
compiler_sources += custom_target(input: ['../../link/builtin_archive.s', builtin_archive], output: 'builtin_archive.o',
  command: [clang, '-I', '@OUTDIR@', '-c', '@INPUT0@', '-o', '@OUTPUT@'])
