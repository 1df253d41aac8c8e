# Run-time halves go in the core library, and code generators in the compiler plug-in.
device_sources = files('kinds.cpp')
codegen_sources = files('generators.cpp')

subdir('cpu')
subdir('cuda')
subdir('rocm')
