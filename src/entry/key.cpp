#include <cachestore/key.hpp>

#include <algorithm>

namespace cachestore::detail {

void append_escaped(std::string& key, std::string_view part) {
  while (true) {
    const auto special = std::find_if(part.begin(), part.end(), [](char byte) { return byte == ':' || byte == '%'; });
    const auto plain = static_cast<std::size_t>(special - part.begin());
    key.append(part.data(), plain);
    if (special == part.end()) return;
    key += *special == ':' ? "%3A" : "%25";
    part.remove_prefix(plain + 1);
  }
}

}  // namespace cachestore::detail
