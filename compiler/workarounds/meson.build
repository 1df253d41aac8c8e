compiler_sources += files('device_libraries.cpp', 'ptxas.cpp', 'x86_backend.cpp')
