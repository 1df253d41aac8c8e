# -w: clang warns about the local array in the callable copy that it makes of each kernel.
hsa_kernels = custom_target(input: 'kernels.cl', output: 'kernels.hsaco',
  command: [clang, '-cl-std=CL2.0', '--target=amdgcn-amd-amdhsa', '-mcpu=gfx1030', '-nogpulib', '-O2', '-w',
    '-Xclang', '-fembed-bitcode=all', '@INPUT@', '-o', '@OUTPUT@'],
)

suites += {'hsa': executable('hsa-test',
  'executable_test.cpp', 'memory_test.cpp', 'queue_test.cpp', 'signal_test.cpp', 'support.cpp', 'system_test.cpp',
  cpp_args: '-DKERNELS="@0@"'.format(hsa_kernels.full_path()),
  dependencies: [catch, threads],
  link_with: libhsa,
  link_depends: hsa_kernels,
  kwargs: test_options,
)}

test('hsa-layout', find_program('layout.sh'), args: [clang.full_path(), meson.project_source_root() / 'include'])
