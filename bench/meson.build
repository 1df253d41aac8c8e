bench_workloads = static_library('bench-workloads', 'workloads/all.cpp', 'workloads/arithmetic.cpp',
  'workloads/cooperative.cpp', 'workloads/irregular.cpp', 'workloads/regular.cpp',
  include_directories: root, dependencies: fmt, override_options: ['optimization=2'])
bench_common = declare_dependency(link_with: bench_workloads, include_directories: root, dependencies: fmt)
bench_worker_library = static_library('bench-worker', 'worker.cpp', dependencies: bench_common)
bench_worker = declare_dependency(link_whole: bench_worker_library, dependencies: bench_common)

executable('bench-compare', 'compare.cpp', dependencies: bench_common, override_options: ['optimization=0'])

bench_opencl = executable('bench-opencl', 'opencl.cpp',
  cpp_args: '-DKERNEL_FOLDER="@0@"'.format(meson.current_source_dir() / 'kernels'),
  dependencies: [bench_worker, dependency('OpenCL')],
)

executable('bench-ssg', 'ssg.cpp', include_directories: root, dependencies: [fmt, dependency('OpenCL')],
  override_options: ['optimization=1'])

# hipcc writes no dependency file for device code alone.
bench_kernels = files('kernels/dialect.h')
foreach name : ['bfs', 'black_scholes', 'blur', 'convolve', 'crc', 'edit_distance', 'fft', 'gemm_naive',
    'gemm_tiled', 'grayscale', 'histogram', 'jacobi', 'kmeans', 'latency', 'mandelbrot', 'matvec', 'monte_carlo',
    'nbody', 'neighbours', 'reduce', 'scan', 'search', 'sha1', 'softmax', 'sort', 'spmv', 'stencil', 'transpose',
    'triad']
  bench_kernels += files('kernels' / name + '.cl')
endforeach

hip_module = custom_target(input: 'kernels/all.hip', output: 'kernels.co',
  command: [tercel, 'run', find_program('hipcc'), '--genco', '-O3', '@INPUT@', '-o', '@OUTPUT@'],
  depend_files: bench_kernels, depends: libaudit)
bench_hip = executable('bench-hip', 'hip.cpp',
  cpp_args: [hip_api_args, '-DKERNEL_MODULE="@0@"'.format(hip_module.full_path())],
  link_depends: hip_module,
  dependencies: [bench_worker, cxx.find_library('amdhip64')],
)

executable('bench-hsa', 'hsa.cpp',
  cpp_args: '-DKERNEL_MODULE="@0@"'.format(hip_module.full_path()),
  link_depends: hip_module,
  dependencies: [bench_worker, cxx.find_library('hsa-runtime64')],
)

executable('bench-native', 'native.cpp', cpp_args: '-march=native', dependencies: [bench_worker, dependency('openmp')],
  build_by_default: false)

executable('bench-scaling', 'scaling.cpp', cpp_args: hip_api_args, include_directories: root,
  dependencies: [fmt, cxx.find_library('amdhip64')], override_options: ['optimization=1'])

# Real programs

executable('bench-clblast', 'programs/clblast.cpp', objects: bench_opencl.extract_all_objects(recursive: false),
  dependencies: [bench_worker, dependency('OpenCL'), dependency('clblast', required: false, disabler: true)],
  build_by_default: false)

custom_target(input: 'programs/hashcat', output: 'bench-hashcat', command: ['cp', '@INPUT@', '@OUTPUT@'])

bench_sort = custom_target(input: 'programs/sort.hip', output: 'sort.o', depends: libaudit,
  command: [tercel, 'run', find_program('hipcc'), '-std=c++17', '-c', '-fPIC', '@INPUT@', '-o', '@OUTPUT@'])
executable('bench-rocm', 'programs/rocm.cpp', bench_sort, objects: bench_hip.extract_all_objects(recursive: false),
  cpp_args: hip_api_args,
  link_depends: hip_module,
  dependencies: [bench_worker, cxx.find_library('amdhip64'), cxx.find_library('rocsparse')],
  build_by_default: false,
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
