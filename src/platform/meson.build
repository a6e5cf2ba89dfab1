sources += files('fork.cpp', 'futex.cpp', 'random.cpp', 'reporter.cpp', 'resolver.cpp', 'scheduler.cpp', 'thread_slot.cpp', 'worker.cpp')
