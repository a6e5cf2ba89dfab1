#include "cli/invocation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdio>
#include <span>
#include <system_error>

namespace cachestore::cli {

std::unique_ptr<CacheStore> Invocation::open_store(StoreOptions store_options) const {
  if (url.empty()) throw ConfigError("no store is named; give --url or set CACHE_URL, such as redis://127.0.0.1:6379");
  if (!store_options.on_event) store_options.on_event = [](const Event&) {};
  return open(url, std::move(store_options));
}

void Invocation::answer(const Json& document, std::string_view text) const {
  print(json ? to_text(document) + '\n' : text);
}

void Invocation::answer_with_value(Json document, const std::string& bytes) const {
  if (!json) {
    print(bytes);
    if (isatty(STDOUT_FILENO) != 0 && !bytes.empty() && !bytes.ends_with('\n')) print("\n");
    return;
  }
  try {
    static_cast<void>(Json(bytes).dump());
    document["value"] = bytes;
  } catch (const Json::type_error&) {
    const std::span octets(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    document["value_hex"] = fmt::format("{:02x}", fmt::join(octets, ""));
  }
  answer(document, "");
}

void print(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void warn(std::string_view message) {
  constexpr std::string_view name = "cachestore: ";
  std::fputs(fmt::format("{}{}\n", message.starts_with(name) ? "" : name, message).c_str(), stderr);
}

std::string to_text(const Json& document) { return document.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace cachestore::cli
