device_clang = [clang, '-x', 'hip', '--cuda-device-only', '-nogpuinc', '-nogpulib', '-O1', '-Xclang',
  '-fembed-bitcode=all', '-c', '@INPUT@', '-o', '@OUTPUT@']
one_target = ['--offload-arch=gfx1030', '--no-gpu-bundle-output']
three_targets = ['--offload-arch=gfx90a:xnack+', '--offload-arch=gfx90a:xnack-', '--offload-arch=gfx11-generic']

samples = {}
foreach name, command : {
  'v4.co': [device_clang, one_target, '-mcode-object-version=4'],
  'v5.co': [device_clang, one_target, '-mcode-object-version=5'],
  'v6.co': [device_clang, one_target, '-mcode-object-version=6'],
  'plain.bundle': [device_clang, three_targets],
  'ccob2.bundle': ['env', 'COMPRESSED_BUNDLE_FORMAT_VERSION=2', device_clang, three_targets, '--offload-compress'],
  'ccob3.bundle': ['env', 'COMPRESSED_BUNDLE_FORMAT_VERSION=3', device_clang, three_targets, '--offload-compress'],
  'kernel.bc': [device_clang, one_target, '-fgpu-rdc', '-DONLY_KERNEL'],
  'function.bc': [device_clang, one_target, '-fgpu-rdc', '-DONLY_FUNCTION'],
}
  samples += {name: custom_target(input: 'sample.hip', output: name, command: command)}
endforeach

lld = find_program(llvm_prefix / 'bin/ld.lld')
samples += {'rdc.co': custom_target(input: [samples['kernel.bc'], samples['function.bc']], output: 'rdc.co',
  command: [lld, '-shared', '--strip-all', '-plugin-opt=mcpu=gfx1030', '@INPUT@', '-o', '@OUTPUT@'])}

samples += {'buffered.co': custom_target(input: 'buffered.hip', output: 'buffered.co',
  command: [device_clang, one_target, '-mprintf-kind=buffered'])}

samples += {'destructor.co': custom_target(input: 'buffered.hip', output: 'destructor.co',
  command: [device_clang, one_target, '-mprintf-kind=buffered', '-fgpu-allow-device-init', '-DDESTRUCTOR'])}

foreach name, options : {
  'constructors.co': [],
  'constructors-folded.co': ['-DFOLDED'],
  'constructors-lifted.co': ['-Xclang', '-fembed-bitcode=off'],
}
  samples += {name: custom_target(input: 'constructors.hip', output: name,
    command: [device_clang, one_target, '-fgpu-allow-device-init', options])}
endforeach

opencl_clang = [clang, '--target=amdgcn-amd-amdhsa', '-mcpu=gfx1030', '-mcode-object-version=5', '-nogpulib', '-O2',
  '@INPUT@', '-o', '@OUTPUT@']
foreach name, source : {'folded.co': 'folded.cl', 'fat-pointer.co': 'fat_pointer.ll'}
  samples += {name: custom_target(input: source, output: name,
    command: [opencl_clang, '-Xclang', '-fembed-bitcode=all'])}
endforeach

printing = custom_target(input: 'printing.cl', output: 'printing.o', command: [opencl_clang, '-c'])
other_printing = custom_target(input: 'printing.cl', output: 'other-printing.o', command: [opencl_clang, '-c', '-DOTHER'])
foreach name, objects : {'prints-first.co': [printing, other_printing], 'prints-last.co': [other_printing, printing]}
  samples += {name: custom_target(input: objects, output: name, command: [lld, '-shared', '@INPUT@', '-o', '@OUTPUT@'])}
endforeach

foreach standard : ['CL1.2', 'CL2.0', 'CL3.0']
  samples += {standard: custom_target(output: standard + '.cl', capture: true,
    command: [find_program('every_builtin.sh'), clang.full_path(), standard])}
endforeach

sample_files = []
foreach name, file : samples
  sample_files += file
endforeach

suites += {'compiler': executable('compiler-tests', 'container_test.cpp', 'cuda_test.cpp', 'foreign_test.cpp',
  'opencl_test.cpp', 'stored_test.cpp', 'support.cpp',
  cpp_args: [
    '-DSAMPLES="@0@"'.format(meson.current_build_dir()),
    '-DSTORED="@0@"'.format(meson.current_source_dir() / 'stored'),
  ],
  dependencies: [catch, core, dependency('OpenCL')],
  link_depends: sample_files,
  kwargs: suite_options,
)}
