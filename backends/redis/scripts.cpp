#include "redis/scripts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>

#include "redis/tls.hpp"

// No script has a shebang, with which a full server would refuse it even to delete. Each uses pcall and returns an
// error as it came, because some versions reword one that is raised. So a key of another type gives WRONGTYPE.

namespace cachestore::detail::redis {
namespace {

constexpr std::string_view if_equals = R"(local v=redis.pcall('GET',KEYS[1])
if type(v)=='table' then return v end
if v==ARGV[1] then return redis.pcall(ARGV[2],KEYS[1],unpack(ARGV,3)) end)";

constexpr std::string_view if_ends_with = R"(local v=redis.pcall('GET',KEYS[1])
if type(v)=='table' then return v end
if v and v:sub(#v-#ARGV[1]+1)==ARGV[1] then return redis.pcall(ARGV[2],KEYS[1],unpack(ARGV,3)) end)";

constexpr std::string_view if_foreign = R"(local v=redis.pcall('GET',KEYS[1])
if type(v)~='table' then return end
if not v.err:find('WRONGTYPE') then return v end
return redis.pcall(ARGV[2],KEYS[1],unpack(ARGV,3)))";

// Lua's numbers are doubles, so the count is added in two halves.
constexpr std::string_view increment = R"(local k,new=KEYS[1],ARGV[1]
local v=redis.pcall('GET',k)
if type(v)=='table' then return v end
local r
if v then
if #v~=#new or v:sub(1,6)~=new:sub(1,6) or struct.unpack('<I6',v,11)<=0+ARGV[2] then return end
local lo,hi=struct.unpack('<I4i4',v,#v-7)
lo=lo+ARGV[3]
hi=hi+ARGV[4]+math.floor(lo/2^32)
if hi<-2^31 or hi>=2^31 then return end
new=v:sub(1,-9)..struct.pack('<I4i4',lo%2^32,hi)
r=redis.pcall('SET',k,new,'KEEPTTL')
else r=redis.pcall('SET',k,new,unpack(ARGV,5)) end
return r.err and r or new)";
static_assert(counter_layout::marker_size == 6 && counter_layout::expiry_offset == 10 &&
                  counter_layout::expiry_size == 6 && counter_layout::count_size == 8,
              "the script spells out this layout");

Script script_of(std::string_view body) {
  start_openssl();
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(body.data()), body.size(), digest.data());
  return {body, fmt::format("{:02x}", fmt::join(digest, ""))};
}

struct Scripts {
  Script equals = script_of(if_equals);
  Script ends_with = script_of(if_ends_with);
  Script foreign = script_of(if_foreign);
  Script add = script_of(increment);
};

// Never destroyed: a store with static storage may outlive any other static.
const Scripts& scripts() {
  static const auto* const all = new Scripts;
  return *all;
}

}  // namespace

void prepare_scripts() { scripts(); }

const Script& conditional_script(Condition condition) {
  if (condition == Condition::equals) return scripts().equals;
  return condition == Condition::ends_with ? scripts().ends_with : scripts().foreign;
}

const Script& increment_script() { return scripts().add; }

}  // namespace cachestore::detail::redis
