sources += files('memoize.cpp', 'refresh_queue.cpp', 'write_queue.cpp')
