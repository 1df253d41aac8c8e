# Each example is built against the system's headers and libraries, as a user's program is.
example_hipcc = [tercel, 'run', find_program('hipcc'), '@INPUT@', '-o', '@OUTPUT@']
example_inputs = {'depend_files': ['aql.h', 'check.h', 'opencl.h'], 'depends': libaudit, 'build_by_default': true}

scan_kernel = custom_target(input: 'scan_kernel.hip', output: 'scan_kernel.co',
  command: [example_hipcc, '--genco'], kwargs: example_inputs)

# name: [program, arguments...]
examples = {
  'path_tracer': [
    custom_target(input: 'path_tracer.hip', output: 'path_tracer',
      command: [example_hipcc, '-lpng'], kwargs: example_inputs),
    meson.current_build_dir() / 'path_tracer.png',
  ],
  'nbody': [executable('nbody', 'nbody.cpp', dependencies: dependency('OpenCL'))],
  'prefix_sum': [
    executable('prefix_sum', 'prefix_sum.cpp', dependencies: cxx.find_library('hsa-runtime64')),
    scan_kernel,
  ],
  'three_apis': [
    custom_target(input: 'three_apis.hip', output: 'three_apis',
      command: [example_hipcc, '-lOpenCL', '-lhsa-runtime64'], kwargs: example_inputs),
    scan_kernel,
  ],
}

mpi_flags = run_command('pkgconf', '--cflags', '--libs', 'ompi-c', check: true).stdout().split()
# Before version 5, Open MPI otherwise wants ssh.
mpi_isolation = []
if dependency('ompi-c').version().version_compare('<5')
  mpi_isolation = ['--mca', 'oob_tcp_if_include', 'lo', '--mca', 'plm', 'isolated']
endif
examples += {'halo': [
  # Two ranks on this machine, whoever runs them and however few cores it has.
  'mpirun', '-n', '2', '--allow-run-as-root', '--oversubscribe', '--bind-to', 'none',
  '--mca', 'pml', 'ob1', '--mca', 'btl', 'self,vader', mpi_isolation,
  custom_target(input: 'halo.hip', output: 'halo', command: [example_hipcc, mpi_flags], kwargs: example_inputs),
]}

foreach name, command : examples
  test(name, tercel, args: ['run', command], suite: 'examples', depends: libraries, timeout: 300,
    env: {'TERCEL_CACHE_DIR': meson.current_build_dir() / 'cache'})
  test(name + '-checked', tercel, args: ['run', '--check', command], suite: 'cpu', depends: libraries, timeout: 300,
    env: {'TERCEL_CACHE_DIR': meson.current_build_dir() / 'cache'})
endforeach
