sources += files('memory_backend.cpp', 'memory_store.cpp')
