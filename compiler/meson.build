llvm = declare_dependency(
  compile_args: ['-isystem', llvm_prefix / 'include'],
  dependencies: cxx.find_library('LLVM-22', dirs: llvm_prefix / 'lib'),
)

compiler_sources = files('support.cpp')
compiler_dependencies = [llvm]
compiler_args = []

subdir('builtins')
subdir('container')
subdir('opencl')
