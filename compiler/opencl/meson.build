compiler_sources += files(
  'assembler.cpp',
  'build.cpp',
  'corrections.cpp', 'device_libraries.cpp',
  'executable.cpp',
  'front_end.cpp',
  'linker.cpp',
  'options.cpp',
  'stored.cpp',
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
  command: [find_program('builtin_archive.sh'), llvm_prefix / 'bin', '@OUTPUT@', '@INPUT@'])
compiler_sources += custom_target(input: ['builtin_archive.s', builtin_archive], output: 'builtin_archive.o',
  command: [clang, '-I', '@OUTDIR@', '-c', '@INPUT0@', '-o', '@OUTPUT@'])
