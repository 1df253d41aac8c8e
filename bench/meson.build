bench_common = declare_dependency(
  link_with: static_library('bench-workloads', 'workloads.cpp', include_directories: root, dependencies: fmt,
    override_options: ['optimization=2']),
  include_directories: root,
  dependencies: fmt,
)
bench_worker = declare_dependency(
  link_whole: static_library('bench-worker', 'worker.cpp', dependencies: bench_common),
  dependencies: bench_common,
)

executable('bench-compare', 'compare.cpp', dependencies: bench_common, override_options: ['optimization=0'])

executable('bench-opencl', 'opencl.cpp',
  cpp_args: '-DKERNEL_FOLDER="@0@"'.format(meson.current_source_dir() / 'kernels'),
  dependencies: [bench_worker, dependency('OpenCL')],
)

# hipcc writes no dependency file for device code alone.
bench_kernels = files('kernels/dialect.h')
foreach name : ['black_scholes', 'blur', 'gemm_naive', 'gemm_tiled', 'histogram', 'kmeans', 'latency',
    'mandelbrot', 'nbody', 'reduce', 'scan', 'search', 'sha1', 'sort', 'spmv', 'stencil', 'transpose', 'triad']
  bench_kernels += files('kernels' / name + '.cl')
endforeach

hip_module = custom_target(input: 'kernels/all.hip', output: 'kernels.co',
  command: [tercel, 'run', find_program('hipcc'), '--genco', '-O3', '@INPUT@', '-o', '@OUTPUT@'],
  depend_files: bench_kernels, depends: libaudit)
executable('bench-hip', 'hip.cpp',
  cpp_args: ['-D__HIP_PLATFORM_AMD__', '-DKERNEL_MODULE="@0@"'.format(hip_module.full_path())],
  link_depends: hip_module,
  dependencies: [bench_worker, cxx.find_library('amdhip64')],
)

nvcc = find_program('nvcc', required: false)
if nvcc.found()
  fs = import('fs')
  cuda_folder = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
  cuda_module = custom_target(input: 'kernels/all.hip', output: 'kernels.fatbin',
    command: [nvcc, '-x', 'cu', '--fatbin', '-arch=all-major', '@INPUT@', '-o', '@OUTPUT@'],
    depend_files: bench_kernels)
  executable('bench-cuda', 'hip.cpp',
    cpp_args: ['-DBENCH_CUDA', '-isystem', cuda_folder / 'include',
      '-DKERNEL_MODULE="@0@"'.format(cuda_module.full_path())],
    link_depends: cuda_module,
    # Not a Meson dependency, which would put the stub's folder on the run-time path.
    link_args: ['-L' + cuda_folder / 'lib64/stubs', '-lcuda'],
    dependencies: bench_worker,
    build_by_default: false,
  )
endif

# What `tercel run` loads, for bench/run to build.
alias_target('tercel-libraries', libraries)
