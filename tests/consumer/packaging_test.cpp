// Each way to depend on cachestore builds the program in project/, outside the checkout.

#include <algorithm>
#include <fstream>

#include "support/build_tools.hpp"
#include "support/catch.hpp"
#include "support/servers.hpp"

namespace cachestore::test {
namespace {

namespace fs = std::filesystem;

const std::string one_load = "hello hello loads=1";

fs::path project() { return fs::path(setting("SOURCE_ROOT")) / "tests/consumer/project"; }

/// This build, installed under a temporary root.
struct Installation {
  Installation() {
    output_of({{"meson", "install", "-C", setting("BUILD_ROOT"), "--no-rebuild", "--destdir", root.path()}});
  }

  TempDirectory root;
  std::string prefix = root.path().string() + setting("INSTALL_PREFIX");
  std::string libdir = prefix + '/' + setting("INSTALL_LIBDIR");
};

const Installation& installed() {
  static const Installation installation;
  return installation;
}

void commit_all(const fs::path& directory) {
  for (const char* step : {"init -q -b main", "add -A", "commit -q -m Release"}) {
    output_of({.arguments = words(std::string("git -c user.name=test -c user.email=test@localhost ") + step),
               .environment = {"GIT_CONFIG_GLOBAL=/dev/null", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"},
               .directory = directory});
  }
}

/// Makes a `meson dist` archive of the working tree, and unpacks it in `target`.
void unpack_release(const fs::path& target) {
  const TempDirectory copy;
  for (const auto& entry : fs::directory_iterator(setting("SOURCE_ROOT"))) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || name.starts_with("build") || fs::exists(entry.path() / "meson-private")) continue;
    fs::copy(entry, copy.path() / name, fs::copy_options::recursive);
  }
  commit_all(copy.path());
  output_of({.arguments = words("meson setup build"), .directory = copy.path()});
  output_of({.arguments = words("meson dist -C build --no-tests --formats gztar"), .directory = copy.path()});
  for (const auto& entry : fs::directory_iterator(copy.path() / "build/meson-dist")) {
    if (entry.path().extension() == ".gz")
      output_of({{"tar", "-xf", entry.path(), "--strip-components=1", "-C", target}});
  }
}

}  // namespace

TEST_CASE("pkg-config builds a program on the shared library", "[packaging]") {
  const TempDirectory work;
  const Arguments flags =
      words(output_of({{"pkg-config", "--cflags", "--libs", "--define-variable=prefix=" + installed().prefix,
                        installed().libdir + "/pkgconfig/cachestore.pc"}}));
  output_of({join({compiler(), {project() / "main.cpp", "-o", work.file("consumer")}, flags})});

  const RedisServer redis;
  const MemcachedServer memcached;
  for (const std::string& url :
       {std::string("memory://"), redis.url() + "?timeout=30", memcached.url() + "?timeout=30"}) {
    CHECK(output_of({{work.file("consumer"), url}, {"LD_LIBRARY_PATH=" + installed().libdir}}) == one_load);
  }
}

TEST_CASE("CMake builds a program on either library", "[packaging]") {
  const TempDirectory work;
  for (const bool is_static : {false, true}) {
    output_of({{"cmake", "-GNinja", "-S", project(), "-B", work.path(), "-DCMAKE_PREFIX_PATH=" + installed().prefix,
                is_static ? "-Dcachestore_USE_STATIC_LIBS=ON" : "-Dcachestore_USE_STATIC_LIBS=OFF"}});
    output_of({{"cmake", "--build", work.path()}});
    CHECK(output_of({{work.file("consumer")}, {"LD_LIBRARY_PATH"}}) == one_load);
    CHECK(mentions(output_of({{"readelf", "-d", work.file("consumer")}}), "libcachestore.so") != is_static);
  }
}

TEST_CASE("the release archive builds as a Meson subproject from git, without the server backends", "[packaging]") {
  const TempDirectory release;
  unpack_release(release.path());
  commit_all(release.path());

  const TempDirectory work;
  fs::copy(project(), work.path());
  fs::create_directory(work.path() / "subprojects");
  std::ofstream(work.path() / "subprojects/cachestore.wrap")
      << "[wrap-git]\nurl = file://" << release.path().string()
      << "\nrevision = main\n[provide]\ndependency_names = cachestore\n";
  output_of({.arguments = words("meson setup build --buildtype=plain --force-fallback-for=cachestore "
                                "-Dcachestore:redis=false -Dcachestore:memcached=false"),
             .directory = work.path()});
  output_of({{"ninja", "-C", work.file("build"), "-j2"}});

  const std::string program = work.file("build/consumer");
  CHECK(output_of({{program}, {"LD_LIBRARY_PATH"}}) == one_load);
  CHECK(mentions(output_of({{program, "redis+unix://" + work.file("none")}, {"LD_LIBRARY_PATH"}}), "-Dredis=true"));
  CHECK(mentions(output_of({{program, "memcached+unix://" + work.file("none")}, {"LD_LIBRARY_PATH"}}),
                 "-Dmemcached=true"));
  const std::string libraries = output_of({{"ldd", program}, {"LD_LIBRARY_PATH"}});
  for (const char* library : {"libhiredis", "libmemcached", "libssl"}) CHECK_FALSE(mentions(libraries, library));
}

TEST_CASE("the installed command runs", "[packaging]") {
  CHECK(output_of({{installed().prefix + "/bin/cachestore", "--url", "memory://", "fetch", "k", "--expires-in", "1m",
                    "--", "echo", "hi"},
                   {"LD_LIBRARY_PATH"}}) == "hi\n");
}

TEST_CASE("the shared library exports only what the public headers name", "[packaging]") {
  std::string headers;
  for (const auto& entry : fs::recursive_directory_iterator(installed().prefix + "/include/cachestore")) {
    if (entry.is_regular_file())
      headers.append(std::istreambuf_iterator<char>(std::ifstream(entry.path()).rdbuf()), {});
  }
  std::istringstream symbols(output_of({{"nm", "-DCj", "--defined-only", installed().libdir + "/libcachestore.so"}}));
  int exported = 0;
  for (std::string symbol; std::getline(symbols, symbol); ++exported) {
    CAPTURE(symbol);
    CHECK(mentions(symbol.substr(0, symbol.find_first_of("(<")), "cachestore::"));
    const std::size_t start = std::min(symbol.find("cachestore::"), symbol.size());
    std::string name = symbol.substr(start, symbol.find_first_of("(<[ ", start) - start);
    std::ranges::replace_if(name, [](char c) { return c == ':' || c == '~'; }, ' ');
    // An operator may be implicit.
    for (const std::string& part : words(name)) CHECK((mentions(headers, part) || part.starts_with("operator")));
  }
  CHECK(exported > 0);
}

}  // namespace cachestore::test
