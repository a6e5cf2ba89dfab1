sources += files('codecs.cpp', 'compression.cpp', 'documents.cpp', 'entry.cpp', 'glob.cpp', 'key.cpp')
