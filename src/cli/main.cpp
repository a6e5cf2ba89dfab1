#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/commands.hpp"
#include "config/units.hpp"

namespace cachestore::cli {
namespace {

using Arguments = std::vector<std::string>;
using Command = int (*)(const Invocation&);

constexpr const char* footer = R"(Examples:
  export CACHE_URL='redis://127.0.0.1:6379/0?namespace=shop'
  cachestore write greeting hello --expires-in 5m --tag pages
  cachestore fetch report --expires-in 60s --race-condition-ttl 10s -- ./report --today

Exit codes: 0 a hit, or done; 1 a miss, nothing to do, or a problem that doctor found; 2 an error.
When the command of fetch fails, fetch ends with that command's code.)";

class CommandLine {
 public:
  explicit CommandLine(Invocation& call) : call_(call) {
    app_.require_subcommand(0, 1)->set_version_flag("--version", "cachestore " CACHESTORE_VERSION);
    add_common(app_);
    add_entry_commands();
    add_fetch();
    add("doctor", "Check latency, clocks, eviction and permissions, and name the cures", doctor);
    CLI::App& demo =
        add("stampede", "Send 100 callers at one key, with and without fetch; on memory:// unless told", stampede);
    demo.add_option("URL", call_.url, "The store");
    add_duration(demo, "--load-time", call_.load_time, "How long a load takes; 200ms unless told");
    app_.footer(footer);
  }

  int run(Arguments arguments) {
    // CLI11 would split an argument like `[a,b]`, so the command that fetch runs is kept from it.
    const auto dashes = std::ranges::find(arguments, "--");
    const auto name = std::find_if(arguments.begin(), dashes, [&](const std::string& word) {
      return commands_.contains(CLI::detail::to_lower(word));
    });
    const bool is_fetch = name != dashes && CLI::detail::to_lower(*name) == "fetch";
    const bool has_command = name != dashes;
    if (is_fetch && dashes != arguments.end()) {
      call_.program.assign(dashes + 1, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
    try {
      app_.parse(Arguments(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::Success& shown) {
      return app_.exit(shown);
    } catch (const CLI::ParseError& error) {
      const bool has_extras = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
      if (has_extras && !has_command && !app_.remaining().empty()) {
        throw std::invalid_argument(without_urls(app_.remaining().front(), arguments) +
                                    " is no command; the commands are " + command_names());
      }
      const char* hint = has_extras && is_fetch && call_.program.empty() ? "; put -- before the command to run" : "";
      throw std::invalid_argument(without_urls(error.what(), arguments) + hint + "; see --help");
    }
    if (app_.get_subcommands().empty()) {
      std::fputs(app_.help().c_str(), stderr);
      return exit_error;
    }
    const Command command = commands_.at(app_.get_subcommands().front()->get_name());
    // Only when no URL was given: an empty one may be an unset variable, and must not mean some other store.
    if (!url_given()) {
      const char* from_environment = std::getenv("CACHE_URL");
      call_.url = from_environment != nullptr ? from_environment : "";
      if (call_.url.empty() && command == stampede) call_.url = "memory://";
    }
    return command(call_);
  }

 private:
  /// CLI11 quotes a misplaced argument, and a URL may hold a password.
  static std::string without_urls(std::string message, const Arguments& arguments) {
    for (const std::string& argument : arguments) {
      const std::string value = argument.starts_with("--") ? argument.substr(argument.find('=') + 1) : argument;
      if (value.find("://") == std::string::npos && value.find('@') == std::string::npos) continue;
      for (std::size_t at = 0; (at = message.find(value)) != std::string::npos;)
        message.replace(at, value.size(), "(a URL)");
    }
    return message;
  }

  [[nodiscard]] std::string command_names() const {
    std::string names;
    for (const auto& [name, command] : commands_) names += (names.empty() ? "" : ", ") + name;
    return names;
  }

  [[nodiscard]] bool url_given() const {
    const CLI::App& chosen = *app_.get_subcommands().front();
    return app_.count("--url") + chosen.count("--url") + app_.get_subcommand("stampede")->count("URL") != 0;
  }

  void add_common(CLI::App& app) {
    app.add_option("-u,--url", call_.url, "The store; CACHE_URL unless given")->type_name("URL");
    app.add_flag_callback("--json", [this] { call_.json = true; }, "Print one JSON document")->trigger_on_parse();
  }

  CLI::App& add(const std::string& name, const std::string& summary, Command command) {
    commands_[name] = command;
    CLI::App& app = *app_.add_subcommand(name, summary)->ignore_case();
    add_common(app);
    return app;
  }

  CLI::App& add_on_key(const std::string& name, const std::string& summary, Command command) {
    CLI::App& app = add(name, summary, command);
    app.add_option("KEY", call_.key, "The key, without its namespace")->required();
    app.add_flag_callback(
        "--raw", [this] { call_.options.raw = true; }, "The key holds just the value, as other clients store it");
    return app;
  }

  static void add_duration(CLI::App& app, const std::string& name, std::optional<Duration>& target,
                           const std::string& summary) {
    const auto parse = [name, &target](const std::string& text) {
      target = detail::parse_duration(text);
      if (!target) throw CLI::ValidationError(fmt::format("{} must be {}", name, detail::duration_forms));
    };
    app.add_option_function<std::string>(name, parse, summary)->type_name("DURATION");
  }

  void add_version(CLI::App& app) {
    app.add_option_function<std::string>(
        "--version", [this](const std::string& text) { call_.options.version = text; },
        "The value's version; an entry with another is a miss");
  }

  void add_storing_options(CLI::App& app) {
    Options& options = call_.options;
    add_duration(app, "--expires-in", options.expires_in, "How long the value is fresh, such as 60s, 5m or never");
    add_duration(app, "--race-condition-ttl", options.race_condition_ttl,
                 "How long others get the expired value while one caller renews it");
    add_duration(app, "--stale-if-error", options.stale_if_error,
                 "How long the expired value stands in for a failed load");
    add_duration(app, "--jitter", options.jitter, "The most that is added to --expires-in, at random");
    app.add_option("--tag", static_cast<Arguments&>(options.tags), "A name for invalidate-tag; may be repeated")
        ->allow_extra_args(false);
    add_version(app);
  }

  void add_entry_commands() {
    add_version(add_on_key("read", "Print a key's value", read_entry));

    CLI::App& write = add_on_key("write", "Store text under a key", write_entry);
    write.add_option_function<std::string>(
        "VALUE", [this](const std::string& text) { call_.value = text; }, "Standard input unless given");
    add_storing_options(write);
    write.add_flag_callback(
        "--unless-exist", [this] { call_.options.unless_exist = true; }, "Only where no fresh value is");

    add_on_key("erase", "Erase a key", erase_entry)
        .add_flag("--matching", call_.matching, "KEY is a glob, such as 'user:*'; not on memcached");
    add_on_key("inspect", "Show an entry's time left, size, version and tags", inspect_entry);
    add("invalidate-tag", "Turn every entry with a tag into a miss", invalidate_tag)
        .add_option("TAG", call_.key)
        ->required();
    add("clear", "Erase the URL's namespace, and nothing else on the server", clear);
  }

  void add_fetch() {
    CLI::App& app = add_on_key("fetch", "Print a command's cached output, running it once across hosts", fetch);
    app.footer(
        "The command follows --, as in: cachestore fetch today --expires-in 60s -- date +%F\n"
        "No shell reads it. Its output is cached only when it ends with 0.");
    add_storing_options(app);
    add_duration(app, "--lock-ttl", call_.options.lock_ttl,
                 "How long others wait for this run before one of them runs too; 1m");
    add_duration(app, "--wait-timeout", call_.options.wait_timeout, "The most to wait for others' runs; 10m");
    app.add_flag_callback("--force", [this] { call_.options.force = true; }, "Run the command even on a hit");
  }

  Invocation& call_;
  CLI::App app_{"Works with a cachestore cache in memcached or Redis.", "cachestore"};
  std::map<std::string, Command> commands_;
};

}  // namespace
}  // namespace cachestore::cli

int main(int argc, char** argv) {
  using namespace cachestore::cli;
  Invocation call;
  try {
    return CommandLine(call).run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    warn(error.what());
    if (call.json) std::puts(to_text({{"error", error.what()}}).c_str());
    return exit_error;
  }
}
