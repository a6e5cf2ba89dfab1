sources += files('breaker.cpp', 'fanout.cpp', 'local_tier.cpp', 'pool.cpp', 'replay.cpp', 'scopes.cpp', 'ticket.cpp')
