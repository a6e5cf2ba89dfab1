#include "fuzz/properties.hpp"

// The build names the property. One that does not hold throws, which ends the fuzzer.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cachestore::fuzz::CACHESTORE_PROPERTY({reinterpret_cast<const char*>(data), size});
  return 0;
}
