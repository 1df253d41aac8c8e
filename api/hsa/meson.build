hsa_sources = files(
  'agent/agent.cpp',
  'agent/agent_info.cpp',
  'agent/isa.cpp',
  'entry.cpp',
  'extension.cpp',
  'image/image.cpp',
  'image/transfer.cpp',
  'memory/memory.cpp',
  'memory/reachable.cpp',
  'memory/region.cpp',
  'memory/sharing.cpp',
  'memory/transfer.cpp',
  'memory/virtual_memory.cpp',
  'program/code_object.cpp',
  'program/executable.cpp',
  'program/executable_symbol.cpp',
  'program/finalizer.cpp',
  'program/loader.cpp',
  'program/symbol.cpp',
  'queue/profiling.cpp',
  'queue/queue.cpp',
  'queue/signal.cpp',
  'queue/signal_lifetime.cpp',
  'queue/watcher.cpp',
  'runtime.cpp',
  'status.cpp',
  'system_event.cpp',
)

foreach header : ['hsa', 'hsa_amd', 'hsa_amd_loader', 'hsa_amd_memory', 'hsa_core', 'hsa_executable', 'hsa_finalize', 'hsa_image']
  install_headers('../../include/tercel' / header + '.h', subdir: 'tercel')
endforeach
