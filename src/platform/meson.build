sources += files('fork.cpp', 'random.cpp', 'reporter.cpp', 'worker.cpp')
