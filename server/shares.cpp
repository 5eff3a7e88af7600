#include "server/shares.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "config/memory_limit.hpp"

namespace loopserve {
namespace {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;
// The program and its libraries, the logs' queues, the recorder and the loop's own buffers.
constexpr std::uint64_t own_memory = 12 * mebibyte;
// Its stacks, in the kernel and as far as a job touches its own.
constexpr std::uint64_t thread_memory = 128 * 1024;
// The standard streams, the listeners, inotify and what the two loops wait on.
constexpr std::uint64_t own_descriptors = 24;

}  // namespace

allowance allowance::of_this_process() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const long machine = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  return {.descriptors = files.rlim_max,
          .machine_memory = static_cast<std::uint64_t>(machine),
          .cgroup_memory = config::cgroup_memory_limit()};
}

shares::shares(const config::settings& settings, const allowance& given) {
  serving = admin = {.head_timeout = settings.head_timeout,
                     .idle_timeout = settings.idle_timeout,
                     .send_timeout = settings.send_timeout};
  serving.overload_delay = settings.overload_delay;
  share_memory(settings, given);
  share_descriptors(settings, given.descriptors);
}

void shares::share_memory(const config::settings& settings, const allowance& given) {
  memory = settings.memory_limit != 0 ? settings.memory_limit
                                      : given.cgroup_memory.value_or(std::max(
                                            given.machine_memory / 2, 2 * settings.cache_size));
  if (given.cgroup_memory && memory > *given.cgroup_memory) {
    memory = *given.cgroup_memory;
    warnings.push_back(fmt::format("--memory-limit is above the cgroup's limit, so it is {} MiB",
                                   memory / mebibyte));
  }
  if (memory < config::least_memory_limit) {
    memory = config::least_memory_limit;
    warnings.push_back(fmt::format(
        "the cgroup's memory limit is under {} MiB, so load could pass it", memory / mebibyte));
  }
  work = std::min(memory / 8, 256 * mebibyte);
  threads = std::min<std::uint64_t>(memory / 16 / thread_memory, 512);
  admin.memory = std::clamp(memory / 32, 3 * mebibyte, 64 * mebibyte);

  const std::uint64_t left = memory - own_memory - work - threads * thread_memory - admin.memory;
  cache = std::min(settings.cache_size, left - memory / 8);
  serving.memory = left - cache;
  if (cache < settings.cache_size) {
    warnings.push_back(
        fmt::format("--cache-size leaves too little of the {} MiB of memory, so it is {} MiB",
                    memory / mebibyte, cache / mebibyte));
  }
}

void shares::share_descriptors(const config::settings& settings, std::uint64_t descriptors) {
  admin.connections = std::clamp<std::uint64_t>(descriptors / 32, 4, 128);
  admin.turned_away = admin.connections / 4;
  serving.turned_away = std::clamp<std::uint64_t>(descriptors / 32, 2, 256);
  open_files = std::max<std::uint64_t>(descriptors / 5, 32);
  // Each can be using a pipe.
  threads = std::clamp<std::uint64_t>(descriptors / 32, 1, threads);
  const std::uint64_t kept = own_descriptors + admin.connections + admin.turned_away +
                             serving.turned_away + open_files + 2 * threads;
  serving.connections = std::max(descriptors, kept + 1) - kept;

  if (settings.max_connections > serving.connections) {
    warnings.push_back(fmt::format(
        "a descriptor limit of {} leaves room for only {} connections; raise it (ulimit -n)",
        descriptors, serving.connections));
  } else if (settings.max_connections != 0) {
    serving.connections = settings.max_connections;
  }
}

std::string shares::describe() const {
  return fmt::format(
      "{} connections, {} open files, {} threads and {} MiB of memory, of which {} for clients, {} "
      "for the cache and {} for storage's work",
      serving.connections, open_files, threads, memory / mebibyte, serving.memory / mebibyte,
      cache / mebibyte, work / mebibyte);
}

}  // namespace loopserve
