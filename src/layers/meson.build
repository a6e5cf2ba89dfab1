sources += files('breaker.cpp', 'fanout.cpp', 'pool.cpp', 'replay.cpp', 'ticket.cpp')
