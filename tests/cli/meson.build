test('command',
     executable('command_test', 'doctor_test.cpp', 'entries_test.cpp', 'fetch_test.cpp',
                objects : cachestore_command.extract_objects('finding.cpp'), dependencies : test_dep),
     env : {'CACHESTORE_COMMAND' : cachestore_command.full_path()}, depends : cachestore_command, timeout : 300, )
