sources += files('client.cpp')
