compiler_sources += files('device_libraries.cpp', 'optimiser.cpp', 'ptxas.cpp', 'switch.cpp', 'x86_backend.cpp')
