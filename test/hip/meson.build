hipcc_program = find_program('hipcc')
hip_build = [tercel, 'run', hipcc_program, '-O1', '@INPUT@', '-o', '@OUTPUT@']

hip_kernels = custom_target(input: 'kernels.hip', output: 'kernels.o', depend_files: 'kernels.h',
  command: [hip_build, '-c', '-fPIC'], depends: libaudit)
hip_lifetime = custom_target(input: 'lifetime.hip', output: 'lifetime', command: hip_build, depends: libaudit)
hip_module = custom_target(input: 'module.hip', output: 'module.co', command: [hip_build, '--genco'],
  depends: libaudit)
# Machine code alone, for a processor that no device presents.
hip_foreign = custom_target(input: 'module.hip', output: 'foreign.co',
  command: [hipcc_program, '--genco', '--offload-arch=gfx700', '@INPUT@', '-o', '@OUTPUT@'])

suites += {'hip': executable('hip-tests', hip_kernels,
  'device.cpp', 'launch.cpp', 'layout.cpp', 'lifetime.cpp', 'memory.cpp', 'stream.cpp', 'support.cpp',
  cpp_args: [
    '-D__HIP_PLATFORM_AMD__',
    '-DFOREIGN_FILE="@0@"'.format(hip_foreign.full_path()),
    '-DLIFETIME_PROGRAM="@0@"'.format(hip_lifetime.full_path()),
    '-DMODULE_FILE="@0@"'.format(hip_module.full_path()),
  ],
  dependencies: [catch, threads],
  link_with: libhip5,
  link_depends: [hip_foreign, hip_lifetime, hip_module],
  kwargs: test_options,
)}
