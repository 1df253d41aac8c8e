compiler_sources += files('bundle.cpp', 'code_object.cpp', 'metadata.cpp')
