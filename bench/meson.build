bench_workloads = static_library('bench-workloads', 'workloads.cpp', include_directories: root, dependencies: fmt,
  override_options: ['optimization=2'])
bench_common = declare_dependency(link_with: bench_workloads, include_directories: root, dependencies: fmt)
bench_worker_library = static_library('bench-worker', 'worker.cpp', dependencies: bench_common)
bench_worker = declare_dependency(link_whole: bench_worker_library, dependencies: bench_common)

executable('bench-compare', 'compare.cpp', dependencies: bench_common, override_options: ['optimization=0'])

executable('bench-opencl', 'opencl.cpp',
  cpp_args: '-DKERNEL_FOLDER="@0@"'.format(meson.current_source_dir() / 'kernels'),
  dependencies: [bench_worker, dependency('OpenCL')],
)

executable('bench-ssg', 'ssg.cpp', include_directories: root, dependencies: [fmt, dependency('OpenCL')],
  override_options: ['optimization=1'])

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

executable('bench-hsa', 'hsa.cpp',
  cpp_args: '-DKERNEL_MODULE="@0@"'.format(hip_module.full_path()),
  link_depends: hip_module,
  dependencies: [bench_worker, cxx.find_library('hsa-runtime64')],
)

# nvcc builds its own side, since only it knows where its headers and libraries are.
nvcc = find_program('nvcc', required: false)
if nvcc.found()
  cuda_module = custom_target(input: 'kernels/all.hip', output: 'kernels.fatbin',
    command: [nvcc, '-x', 'cu', '-O3', '--fatbin', '-arch=all-major', '@INPUT@', '-o', '@OUTPUT@'],
    depend_files: bench_kernels)
  cuda_runtime = custom_target(input: 'hip.cpp', output: 'cuda.o', depend_files: ['runtime.h', 'workload.h'],
    command: [nvcc, '-std=c++20', '-O3', '-DBENCH_CUDA', '-I', meson.project_source_root(),
      '-DKERNEL_MODULE="@0@"'.format(cuda_module.full_path()), '-c', '@INPUT@', '-o', '@OUTPUT@'],
    depends: cuda_module)
  custom_target(input: [cuda_runtime, bench_worker_library, bench_workloads], output: 'bench-cuda',
    command: [nvcc, '--cudart=none', '@INPUT@', '-lfmt', '-lcuda', '-o', '@OUTPUT@'])
endif

# What `tercel run` loads, for bench/run to build.
alias_target('tercel-libraries', libraries)
