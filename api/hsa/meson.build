hsa_sources = files(
  'agent.cpp',
  'code_object.cpp',
  'entry.cpp',
  'executable.cpp',
  'executable_symbol.cpp',
  'extension.cpp',
  'finalizer.cpp',
  'image.cpp',
  'image_transfer.cpp',
  'isa.cpp',
  'loader.cpp',
  'memory.cpp',
  'profiling.cpp',
  'queue.cpp',
  'reachable.cpp',
  'region.cpp',
  'runtime.cpp',
  'sharing.cpp',
  'signal.cpp',
  'status.cpp',
  'symbol.cpp',
  'transfer.cpp',
  'virtual_memory.cpp',
  'watcher.cpp',
)

foreach header : ['hsa', 'hsa_amd', 'hsa_amd_loader', 'hsa_amd_memory', 'hsa_executable', 'hsa_finalize', 'hsa_image']
  install_headers('../../include/tercel' / header + '.h', subdir: 'tercel')
endforeach
