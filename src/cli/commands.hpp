#pragma once

// Each command returns the process's exit code, and throws what should end it with `exit_error`.

#include "cli/invocation.hpp"

namespace cachestore::cli {

int read_entry(const Invocation& call);
int write_entry(const Invocation& call);
int erase_entry(const Invocation& call);
int inspect_entry(const Invocation& call);
int invalidate_tag(const Invocation& call);
int clear(const Invocation& call);
int fetch(const Invocation& call);
int doctor(const Invocation& call);
int stampede(const Invocation& call);

}  // namespace cachestore::cli
