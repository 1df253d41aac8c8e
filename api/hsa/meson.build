hsa_sources = files()
