#include "support/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <thread>

namespace cachestore::test {
namespace {

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// Unlike a pipe it never fills, so a child that nobody reads does not block.
Descriptor memory_file(const std::string& contents = "") {
  Descriptor file(checked(::memfd_create("stream", MFD_CLOEXEC), "memfd_create"));
  checked(static_cast<int>(::pwrite(file.get(), contents.data(), contents.size(), 0)), "pwrite");
  checked(::fcntl(file.get(), F_SETFL, O_APPEND), "fcntl");
  return file;
}

std::string contents_of(const Descriptor& file) {
  std::string contents;
  std::array<char, 16384> block{};
  while (true) {
    const ssize_t size = ::pread(file.get(), block.data(), block.size(), static_cast<off_t>(contents.size()));
    if (size <= 0) return contents;
    contents.append(block.data(), static_cast<std::size_t>(size));
  }
}

// The kernel kills this process group when the pipe's last writer closes. PR_SET_PDEATHSIG would instead fire when
// the parent's thread ends, and would spare grandchildren.
void die_with(Pipe& lifeline) {
  ::setpgid(0, 0);
  const int reader = ::dup(lifeline.reader.get());
  ::fcntl(reader, F_SETOWN, -::getpid());
  ::fcntl(reader, F_SETSIG, SIGKILL);
  ::fcntl(reader, F_SETFL, O_ASYNC);
  lifeline.writer = Descriptor();
}

Arguments environment_with(const Arguments& changes) {
  const auto name_of = [](std::string_view entry) { return entry.substr(0, entry.find('=')); };
  Arguments environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::ranges::find(changes, name_of(*entry), name_of) == changes.end()) environment.emplace_back(*entry);
  }
  for (const std::string& change : changes) {
    if (change != name_of(change)) environment.push_back(change);
  }
  return environment;
}

std::vector<char*> pointers_to(Arguments& strings) {
  std::vector<char*> pointers;
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds limit) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (auto pause = 200us; !condition(); pause = std::min(pause * 2, 10'000us)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

Process::Process(const Command& command) {
  Arguments arguments = command.arguments;
  Arguments environment = environment_with(command.environment);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(environment);
  Pipe failure = make_pipe();
  int error = 0;
  if (fork(command.input)) {
    if (command.directory.empty() || ::chdir(command.directory.c_str()) == 0) {
      ::execvpe(argv[0], argv.data(), envp.data());
    }
    error = errno;
    ::_exit(::write(failure.writer.get(), &error, sizeof error) > 0 ? 127 : 126);
  }
  failure.writer = Descriptor();
  if (::read(failure.reader.get(), &error, sizeof error) > 0) {
    collect(0);
    throw std::system_error(error, std::generic_category(), "cannot run " + arguments.at(0));
  }
}

Process::Process(const std::function<int()>& body) {
  if (!fork("")) return;
  // Catch2's handlers would report the child's end as the test's.
  for (const int number : {SIGINT, SIGTERM, SIGABRT}) std::signal(number, SIG_DFL);
  int exit_code = 1;
  try {
    exit_code = body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  } catch (...) {
    std::fputs("unknown exception\n", stderr);
  }
  std::fflush(nullptr);
  ::_exit(exit_code);
}

Process::Process(Process&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)),
      exit_code_(other.exit_code_),
      out_(std::move(other.out_)),
      err_(std::move(other.err_)),
      lifeline_(std::move(other.lifeline_)) {}

Process::~Process() { kill(); }

bool Process::fork(const std::string& input) {
  const Descriptor in = memory_file(input);
  out_ = memory_file();
  err_ = memory_file();
  Pipe lifeline = make_pipe();
  std::fflush(nullptr);
  pid_ = checked(::fork(), "fork");
  if (pid_ != 0) {
    ::setpgid(pid_, pid_);
    lifeline_ = std::move(lifeline.writer);
    return false;
  }
  die_with(lifeline);
  ::dup2(in.get(), STDIN_FILENO);
  ::dup2(out_.get(), STDOUT_FILENO);
  ::dup2(err_.get(), STDERR_FILENO);
  return true;
}

void Process::collect(int wait_options) {
  if (pid_ == 0 || exit_code_) return;
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(pid_, &status, wait_options)) != pid_) return;
  if (WIFEXITED(status)) exit_code_ = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) exit_code_ = 128 + WTERMSIG(status);
}

bool Process::running() {
  collect(WNOHANG);
  return pid_ != 0 && !exit_code_;
}

std::string Process::out() const { return contents_of(out_); }
std::string Process::err() const { return contents_of(err_); }

Finished Process::wait(std::chrono::milliseconds limit) {
  if (!eventually([&] { return !running(); }, limit)) kill();
  return {.exit_code = exit_code_.value_or(-1), .out = out(), .err = err()};
}

void Process::signal(int number) {
  if (running()) ::kill(pid_, number);
}

void Process::kill() {
  if (running()) ::kill(-pid_, SIGKILL);
  collect(0);
}

void Process::pause() {
  signal(SIGSTOP);
  collect(WUNTRACED);
}

void Process::resume() { signal(SIGCONT); }

TempDirectory::TempDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "cachestore-XXXXXX";
  checked(::mkdtemp(name.data()) != nullptr ? 0 : -1, "mkdtemp");
  path_ = name;
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace cachestore::test
