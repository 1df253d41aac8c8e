compiler_sources += files('device_libraries.cpp', 'executable.cpp', 'linker.cpp', 'stored.cpp')
compiler_args += '-DTERCEL_LINKER="@0@"'.format(find_program(llvm_prefix / 'bin/ld.lld').full_path())

device_libraries = []
foreach library : ['hip.bc', 'ockl.bc', 'ocml.bc', 'opencl.bc']
  device_libraries += device_libs / library
endforeach
builtin_archive = custom_target(input: device_libraries, output: 'builtin_archive.a',
  command: [find_program('builtin_archive.sh'), llvm_prefix / 'bin', '@OUTPUT@', '@INPUT@'])
compiler_sources += custom_target(input: ['builtin_archive.s', builtin_archive], output: 'builtin_archive.o',
  command: [clang, '-I', '@OUTDIR@', '-c', '@INPUT0@', '-o', '@OUTPUT@'])
