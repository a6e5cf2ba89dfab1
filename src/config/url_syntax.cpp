#include "config/url_syntax.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include <cachestore/errors.hpp>

#include "config/text.hpp"

namespace cachestore::detail {
namespace {

constexpr std::size_t max_url_size = 16 << 10;

bool made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(lower_case(text), [&](char c) {
    return contains(letters, c) || (c >= '0' && c <= '9') || contains(punctuation, c);
  });
}

std::string parse_ipv6(std::string_view literal) {
  const std::string address = lower_case(take_until(literal, '%'));
  // RFC 6874 writes the zone's '%' as %25, and people paste it bare.
  if (literal.size() > 2 && literal.starts_with("25")) take(literal, 2);
  in6_addr parsed{};
  if (!made_of(address, ":.") || inet_pton(AF_INET6, address.c_str(), &parsed) != 1 ||
      !(literal.empty() || made_of(literal, "-._"))) {
    refuse_url("the host in brackets is not an IPv6 address");
  }
  return literal.empty() ? address : fmt::format("{}%{}", address, literal);
}

Endpoint parse_host(std::string_view text, std::uint16_t default_port) {
  Endpoint endpoint{.port = default_port};
  if (text.starts_with('[')) {
    if (!contains(text, ']')) refuse_url("an IPv6 address lacks its closing bracket");
    endpoint.host = parse_ipv6(take_until(text, ']').substr(1));
  } else {
    if (std::ranges::count(text, ':') > 1) {
      refuse_url("a host has more than one ':'; an IPv6 address goes in brackets, as in [::1]:6379");
    }
    // In lower case, so that every spelling of a ring places keys alike.
    endpoint.host = lower_case(trim(take(text, text.find(':'))));
    if (endpoint.host.empty()) refuse_url("a host is missing");
    if (!made_of(endpoint.host, "-._")) refuse_url("a host name can hold only letters, digits, '-', '.' and '_'");
  }
  if (!text.empty()) {
    endpoint.port = text.starts_with(':') ? parse_number<std::uint16_t>(trim(text.substr(1))).value_or(0) : 0;
    if (endpoint.port == 0) refuse_url("a port must be a number from 1 to 65535");
  }
  return endpoint;
}

}  // namespace

void refuse_url(std::string_view cause) { throw ConfigError(fmt::format("cachestore: bad URL: {}", cause)); }

UrlParts split_url(std::string_view url) {
  if (url.size() > max_url_size) refuse_url(fmt::format("it is longer than {} bytes", max_url_size));
  url = trim(url);
  if (url.empty()) refuse_url("it is empty; try memory:// or redis://host:6379");

  UrlParts parts{.scheme = lower_case(trim(take(url, url.find("://"))))};
  if (take(url, 3).empty() || !made_of(parts.scheme, "+-._")) {
    refuse_url("it must start with a scheme, such as memory://, redis:// or memcached://");
  }
  if (contains(url, '#')) refuse_url("write '#' as %23");

  std::string_view authority = take(url, url.find_first_of("/?"));
  // The last '@', so that one in a password needs no escape.
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    parts.userinfo = take(authority, at);
    take(authority, 1);
  }
  parts.hosts = trim(authority);
  parts.path = trim(take_until(url, '?'));
  parts.query = url;
  if (contains(parts.path, '@')) refuse_url("write '/' in a password as %2F, and '@' in a path as %40");
  return parts;
}

std::string percent_decode(std::string_view text, std::string_view part) {
  std::string decoded(take(text, text.find('%')));
  while (!text.empty()) {
    const std::string_view escape = take(text, 3);
    const auto byte = parse_number<std::uint8_t>(escape.substr(1), 16);
    if (escape.size() != 3 || !byte) refuse_url(fmt::format("write '%' in {} as %25", part));
    decoded += static_cast<char>(*byte);
    decoded += take(text, text.find('%'));
  }
  return decoded;
}

Credentials parse_userinfo(std::string_view userinfo) {
  const std::string_view user = contains(userinfo, ':') ? trim(take_until(userinfo, ':')) : "";
  return {percent_decode(user, "a user name"), percent_decode(userinfo, "a password")};
}

std::vector<Endpoint> parse_hosts(std::string_view hosts, std::uint16_t default_port) {
  std::vector<Endpoint> endpoints;
  do endpoints.push_back(parse_host(trim(take_until(hosts, ',')), default_port));
  while (!hosts.empty());
  return endpoints;
}

}  // namespace cachestore::detail
