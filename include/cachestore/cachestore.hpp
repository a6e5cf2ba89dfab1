#pragma once

#include <cachestore/cache_store.hpp>
#include <cachestore/memoize.hpp>
#include <cachestore/open.hpp>
#include <cachestore/read_through.hpp>
#include <cachestore/stores.hpp>
