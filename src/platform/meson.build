sources += files('fork.cpp', 'random.cpp', 'reporter.cpp', 'thread_slot.cpp', 'worker.cpp')
