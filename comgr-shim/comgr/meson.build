comgr_sources = files('action.cpp', 'action_info.cpp', 'code.cpp', 'data.cpp', 'metadata.cpp')
# Each library compiles this for itself.
comgr_generation_source = files('generation.cpp')
