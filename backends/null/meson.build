sources += files('null_store.cpp')
