#include "ebbtide/stop/init/process_memory.hpp"

#include "catch.hpp"

namespace ebbtide::init {
namespace {

constexpr pid_t self = 10;
constexpr pid_t server = 11;
constexpr pid_t first_worker = 100;
constexpr pid_t last_worker = 299;

sys::ProcessInfo process(pid_t pid, pid_t parent, const char* name) {
  return {.pid = pid, .parent = parent, .start = 5, .state = 'S', .name = name, .folder = 7};
}

/// A host on which ebbtide runs a server with 200 workers, and a helper.
sys::ProcessTable crowd() {
  sys::ProcessTable table{process(1, 0, "init"), process(2, 1, "sshd"), process(self, 1, "ebbtide"),
                          process(server, self, "postgres"), process(12, 9, "orphan")};
  for (pid_t pid = first_worker; pid <= last_worker; ++pid) {
    table.push_back(process(pid, server, "worker"));
  }
  table.push_back(process(300, server, "archiver"));
  return table;
}

bool is_recalled(pid_t pid, const sys::ProcessTable& listed = crowd(), pid_t reader = self) {
  return ProcessMemory{crowd(), reader}.recall(pid, 7, listed) != nullptr;
}

TEST_CASE("of our own processes, only the workers beyond the first few are not read again") {
  CHECK(is_recalled(last_worker));
  CHECK_FALSE(is_recalled(first_worker));
  CHECK_FALSE(is_recalled(server));
  CHECK_FALSE(is_recalled(300));
}

TEST_CASE("a worker is read again once its parent has gone") {
  auto listed = crowd();
  const auto parent = listed.begin() + 3;
  SECTION("and been reaped") { listed.erase(parent); }
  SECTION("and is a zombie") { parent->state = 'Z'; }
  SECTION("and its PID has been reused") { ++parent->start; }
  CHECK_FALSE(is_recalled(last_worker, listed));
}

TEST_CASE("a reused PID is not taken for the process that had it") {
  CHECK(ProcessMemory{crowd(), self}.recall(GENERATE(2, 299), 8, crowd()) == nullptr);
}

TEST_CASE("a stranger is not read again, unless it could become our orphan") {
  CHECK(is_recalled(2, {}));
  CHECK_FALSE(is_recalled(12));
  CHECK_FALSE(is_recalled(2, crowd(), 1));
}

}  // namespace
}  // namespace ebbtide::init
