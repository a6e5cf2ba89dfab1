// Compiles and runs every cpp block of README.md and docs/*.md.
//
// - A block with `int main` is a whole program. It runs with CACHE_URL=memory://.
// - A block after the line `<!-- declarations -->` is at namespace scope, and the page's later blocks see it.
// - Any other is a function's body. It sees `cache` (a store on memory://), every public header and prelude.hpp.
// - A block after the line `<!-- compile only -->` is not run. One that names a server must have it.

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <regex>
#include <set>

#include "support/build_tools.hpp"
#include "support/catch.hpp"

namespace cachestore::test {
namespace {

namespace fs = std::filesystem;

struct Snippet {
  std::string place{};
  std::string includes{};
  std::string code{};  ///< Opens with `#line`, so that errors point into the page.
  bool declarations = false;
  bool compile_only = false;

  [[nodiscard]] bool matches(const char* pattern) const { return std::regex_search(code, std::regex(pattern)); }
  [[nodiscard]] bool is_program() const { return matches(R"(\bint main\b)"); }
};

using Page = std::vector<Snippet>;

Page read_page(const fs::path& path) {
  Page page;
  Snippet snippet;
  std::ifstream file(path);
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    const std::string text = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    if (!snippet.place.empty()) {
      if (text == "```") {
        page.push_back(std::exchange(snippet, {}));
        continue;
      }
      (text.starts_with("#include") ? snippet.includes : snippet.code) += line + '\n';
      if (text.starts_with("#include")) snippet.code += '\n';
    } else if (text == "```cpp" || text == "```c++") {
      snippet.place = fmt::format("{}:{}", path.filename().string(), number);
      snippet.code = fmt::format("#line {} \"{}\"\n", number + 1, path.string());
    } else if (text == "<!-- declarations -->") {
      snippet.declarations = true;
    } else if (text == "<!-- compile only -->") {
      snippet.compile_only = true;
    }
  }
  return page;
}

std::set<fs::path> files_in(const fs::path& directory, std::string_view extension) {
  std::set<fs::path> files;
  for (const auto& entry : fs::directory_iterator(directory)) {
    if (entry.path().extension() == extension) files.insert(entry.path());
  }
  return files;
}

std::vector<Page> read_manual() {
  const fs::path root = setting("SOURCE_ROOT");
  std::vector<Page> pages{read_page(root / "README.md")};
  for (const fs::path& path : files_in(root / "docs", ".md")) pages.push_back(read_page(path));
  return pages;
}

/// One program of all but the whole programs, because the headers take longer to compile than the snippets.
std::string combine(const std::vector<Page>& pages) {
  std::string includes;
  std::string definitions;
  std::string calls;
  for (const fs::path& header : files_in(setting("SOURCE_ROOT") + "/include/cachestore", ".hpp")) {
    includes += fmt::format("#include <cachestore/{}>\n", header.filename().string());
  }
  includes += "#include \"docs/prelude.hpp\"\n";

  int pages_seen = 0;
  int bodies = 0;
  for (const Page& page : pages) {
    const std::string scope = fmt::format("page_{}", ++pages_seen);
    // Specialising another namespace's template works only at global scope.
    const bool global = std::ranges::any_of(page, [](const Snippet& snippet) {
      return snippet.declarations && snippet.matches(R"(template ?<>|\bnamespace \w+ \{|struct \w+::)");
    });
    for (const Snippet& snippet : page) {
      if (snippet.is_program()) continue;
      includes += snippet.includes;
      if (snippet.declarations) {
        definitions += global ? snippet.code : fmt::format("namespace {} {{\n{}}}\n", scope, snippet.code);
        continue;
      }
      definitions += fmt::format(
          "namespace {} {{ void body_{}() {{ db.reset(); auto cache = cachestore::open(\"memory://\"); {{\n{}}} }} "
          "}}\n",
          scope, ++bodies, snippet.code);
      if (!snippet.compile_only)
        calls += fmt::format("std::cerr << \"running {}\\n\"; {}::body_{}();\n", snippet.place, scope, bodies);
    }
  }
  return fmt::format("{}{}int main() {{\n{}}}\n", includes, definitions, calls);
}

void build_and_run(const std::string& source, bool compile_only) {
  const TempDirectory work;
  const std::string root = setting("SOURCE_ROOT");
  const std::string build = setting("BUILD_ROOT");
  std::ofstream(work.file("snippet.cpp")) << source;
  output_of(
      {join({compiler(),
             // A snippet often ends by naming the result that its text goes on to describe.
             words("-Wno-unused-variable -Wno-unused-but-set-variable -pthread"),
             {"-I" + root + "/include", "-I" + root + "/tests", work.file("snippet.cpp"), "-o", work.file("snippet")},
             {"-L" + build, "-Wl,-rpath," + build, "-lcachestore"},
             words(output_of({words("pkg-config --cflags --libs prometheus-cpp-core fmt")}))})});
  if (!compile_only)
    output_of({.arguments = {work.file("snippet")}, .environment = {"CACHE_URL=memory://"}, .directory = work.path()});
}

}  // namespace

TEST_CASE("the manual's snippets compile and run", "[docs]") {
  const std::vector<Page> pages = read_manual();
  REQUIRE_FALSE(std::ranges::all_of(pages, &Page::empty));
  for (const Page& page : pages) {
    for (const Snippet& snippet : page) {
      INFO(snippet.place);
      const bool names_server = snippet.matches(R"("(redis|memcached)[a-z+]*://|RedisStore|MemcachedStore)");
      const bool reads_url = snippet.matches("CACHE_URL");
      // Run, it would reach whatever listens at that address on the developer's machine.
      REQUIRE((!names_server || reads_url || snippet.compile_only || snippet.declarations));
      if (snippet.is_program()) CHECK_NOTHROW(build_and_run(snippet.includes + snippet.code, snippet.compile_only));
    }
  }
  CHECK_NOTHROW(build_and_run(combine(pages), false));
}

}  // namespace cachestore::test
