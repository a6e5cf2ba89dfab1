#include "config/url.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include <cachestore/errors.hpp>

#include "config/client.hpp"
#include "config/text.hpp"
#include "fuzz/properties.hpp"

namespace cachestore::fuzz {
namespace {

using namespace detail;

// Brackets each password, so that a message which quotes either end of one is caught.
constexpr std::string_view marker = "zq7xj";

constexpr std::array schemes{"redis", "rediss", "redis+unix", "redis+cluster", "redis+sentinel", "memcached", "memory"};
constexpr std::array users{"", ":", "user:"};

// Anything but a `ConfigError` escapes.
std::string refusal_of(std::string_view url) {
  StoreUrl parsed;
  try {
    parsed = parse_url(url);
  } catch (const ConfigError& error) {
    const std::string_view message = error.what();
    require(message.starts_with("cachestore: ") && message.size() < 1000, "a refusal is short and names the library");
    require(std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }), "a refusal is one plain line");
    return std::string(message);
  }
  std::visit(
      [](const auto& config) {
        if constexpr (requires { config.servers; }) {
          validate(config.servers);
          validate(config.client);
        }
      },
      parsed.store);
  return {};
}

void require_discretion(const std::string& url) {
  require(lower_case(refusal_of(url)).find(marker) == std::string::npos, "no message shows a password");
}

// However badly the password is escaped, and whatever follows it.
void check_secrecy(Input input) {
  if (lower_case(input.rest()).find(marker) != std::string::npos) return;
  const char* scheme = input.one_of(schemes);
  const char* user = input.one_of(users);
  const std::string password = fmt::format("{0}{1}{0}", marker, input.text(40));
  require_discretion(fmt::format("{}://{}{}@{}", scheme, user, password, input.rest()));
  require_discretion(fmt::format("{}://host/service?sentinel_password={}&{}", scheme, password, input.rest()));
}

std::string escaped(std::string_view text) {
  std::string out;
  for (const char byte : text) out += fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  return out;
}

void check_round_trip(Input input) {
  const std::string_view user = input.text(6);
  const std::string_view password = input.text(6);
  const std::string_view name_space = input.text(6);
  const auto port = static_cast<std::uint16_t>(1 + input.number(2) % 65535);
  const auto database = static_cast<int>(input.number(1));
  const auto config =
      std::get<RedisConfig>(parse_url(fmt::format("redis://{}:{}@[::1]:{}/{}?namespace={}", escaped(user),
                                                  escaped(password), port, database, escaped(name_space)))
                                .store);
  require(config.credentials.user == user && config.credentials.password == password &&
              config.client.name_space == name_space && config.database == database &&
              config.servers == std::vector<Endpoint>{{.host = "::1", .port = port}},
          "any bytes, once escaped, come back from a URL");
}

}  // namespace

void check_url(std::string_view bytes) {
  Input input(bytes);
  switch (input.number(1) % 4) {
    case 0: refusal_of(input.rest()); break;
    case 1: {
      const char* scheme = input.one_of(schemes);
      refusal_of(fmt::format("{}://{}", scheme, input.rest()));
      break;
    }
    case 2: check_secrecy(input); break;
    default: check_round_trip(input); break;
  }
}

}  // namespace cachestore::fuzz
