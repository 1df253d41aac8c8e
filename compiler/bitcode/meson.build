compiler_sources += files('extract.cpp', 'image.cpp', 'program_module.cpp')
