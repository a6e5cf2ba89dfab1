#pragma once

#include <cachestore/cache_store.hpp>
#include <cachestore/open.hpp>
#include <cachestore/stores.hpp>
