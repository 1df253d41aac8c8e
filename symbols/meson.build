# Every library is linked here, so the build tree has the same one-folder layout as an install.

library_options = {'install': true, 'install_dir': library_dir, 'install_rpath': '$ORIGIN'}
# Threads and signal handlers outlive dlclose.
library_link_args = ['-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions']
version_script = '-Wl,--version-script=' + meson.current_source_dir() / '@0@'

libtercel = shared_library('tercel', core_sources, device_sources,
  cpp_args: core_args,
  include_directories: root,
  dependencies: [fmt, threads, dependency('libxxhash')],
  link_args: [library_link_args, version_script.format('core.map')],
  link_depends: 'core.map',
  kwargs: library_options,
)
core = declare_dependency(link_with: libtercel, include_directories: root, dependencies: [fmt, threads])

libcompiler = shared_library('tercel-compiler', compiler_sources, codegen_sources,
  cpp_args: compiler_args,
  # Compile time goes to LLVM itself, so optimising the passes harder only slows the build.
  override_options: get_option('optimization') == '3' ? ['optimization=1'] : [],
  dependencies: [core, compiler_dependencies],
  link_args: [library_link_args, version_script.format('compiler.map')],
  link_depends: 'compiler.map',
  kwargs: library_options,
)

libraries = [libtercel, libcompiler]

# OpenCL

libopencl = shared_library('tercel-opencl', cl_sources,
  dependencies: [core, cl_headers],
  link_args: [library_link_args, version_script.format('opencl.map')],
  link_depends: 'opencl.map',
  kwargs: library_options,
)
libraries += libopencl
subdir('vendors')

# HIP

libhip5 = shared_library('amdhip64', hip_sources, hip5_sources,
  soversion: '5',
  dependencies: core,
  link_args: [library_link_args, version_script.format('hip5.map')],
  link_depends: 'hip5.map',
  kwargs: library_options,
)
libraries += libhip5

# HSA

libhsa = shared_library('hsa-runtime64', hsa_sources,
  soversion: 1,
  dependencies: core,
  link_args: [library_link_args, version_script.format('hsa.map')],
  link_depends: 'hsa.map',
  kwargs: library_options,
)
libraries += libhsa

# The command

audit_name = '-DTERCEL_AUDIT_LIBRARY="libtercel-audit.so"'
libaudit = shared_library('tercel-audit', '../tools/audit.cpp',
  cpp_args: [audit_name, '-ffreestanding', '-fno-builtin', '-fno-exceptions', '-fno-stack-protector',
    '-fno-sanitize=all'],
  link_args: '-nostdlib',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true,
  install_dir: library_dir,
)
libraries += libaudit
