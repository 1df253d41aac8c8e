llvm = declare_dependency(
  compile_args: ['-isystem', llvm_prefix / 'include'],
  dependencies: cxx.find_library('LLVM-22', dirs: llvm_prefix / 'lib'),
)

compiler_sources = files('clang.cpp', 'inspect.cpp', 'plugin.cpp', 'source_lines.cpp', 'support.cpp')
compiler_dependencies = [llvm]
compiler_args = []

subdir('bitcode')
subdir('brig')
subdir('builtins')
subdir('container')
subdir('hip')
subdir('lifter')
subdir('opencl')
subdir('passes')
subdir('toolchain')
subdir('wave')
