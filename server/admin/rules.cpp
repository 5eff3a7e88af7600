#include "server/admin/rules.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "server/admin/stall_report.hpp"

// docs/diagnosis.md lists the thresholds.
namespace loopserve::admin {
namespace {

using namespace std::chrono_literals;
using queue_figures = metrics::loop_snapshot::queue;

evidence joined(const std::vector<std::string>& parts) {
  if (parts.empty()) return std::nullopt;
  return fmt::format("{}", fmt::join(parts, "; "));
}

double percent(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string readable_time(double seconds) {
  if (seconds >= 1) return fmt::format("{:.1f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.0f} ms", seconds * 1e3);
  return fmt::format("{:.0f} µs", seconds * 1e6);
}

evidence stalled_loop(const recent_past& past) {
  if (past.stalls().empty()) return std::nullopt;
  const stall& longest = *std::ranges::max_element(past.stalls(), {}, &stall::duration);
  if (longest.duration < 1s) return std::nullopt;
  return stall_summary(longest);
}

evidence hung_storage(const recent_past& past) {
  std::map<std::string, std::size_t> most_stuck;
  for (const vitals& reading : past.readings()) {
    for (const queue_figures& queue : reading.loop.queues) {
      most_stuck[queue.label] = std::max(most_stuck[queue.label], queue.stuck);
    }
  }
  std::vector<std::string> parts;
  for (const queue_figures& queue : past.readings().back().loop.queues) {
    if (most_stuck[queue.label] == 0) continue;
    parts.push_back(
        fmt::format("mount {} kept {} waiting past --disk-timeout, and {}", queue.label,
                    counted(most_stuck[queue.label], "call"),
                    queue.stuck == 0 ? "has since answered" : "is still not answering"));
  }
  const std::uint64_t failed = past.whole().increase(&vitals::storage_timeouts);
  if (failed != 0 && !parts.empty()) parts.push_back(counted(failed, "request") + " timed out");
  return joined(parts);
}

bool is_slow(const metrics::loop_snapshot::operation& jobs) {
  if (jobs.op == "drill" || jobs.ran.count == 0) return false;
  // A check is a batch of calls that is sized to take 10 ms.
  const double usual_limit = jobs.op == "check" ? 0.025 : 0.010;
  // A busy host delays the odd job, whatever the storage.
  const bool usually = jobs.ran.count >= 5 && jobs.ran.quantile(0.5) > usual_limit;
  return usually || jobs.ran.quantile(0.99) > 0.5;
}

evidence slow_storage(const recent_past& past) {
  // The shorter view notices new trouble that a minute of fast jobs would outvote.
  for (const stretch& view : {past.whole(), past.last(5s)}) {
    std::vector<std::string> parts;
    for (const queue_figures& queue : view.queues()) {
      if (queue.label == "cpu") continue;
      for (const auto& jobs : queue.operations) {
        if (!is_slow(jobs)) continue;
        parts.push_back(fmt::format("{} on mount {} took {} on average, over {}", jobs.op,
                                    queue.label, readable_time(jobs.ran.mean()),
                                    counted(jobs.ran.count, "job")));
      }
    }
    if (!parts.empty()) return joined(parts);
  }
  return std::nullopt;
}

/// Jobs that wait while every thread that the queue may have is busy.
std::size_t backlog(const vitals& reading, const std::string& label) {
  const auto queue = std::ranges::find(reading.loop.queues, label, &queue_figures::label);
  const bool full = queue != reading.loop.queues.end() && queue->running >= queue->thread_limit;
  return full ? queue->waiting : 0;
}

evidence pool_at_bound(const recent_past& past) {
  std::vector<std::string> parts;
  const stretch minute = past.whole();
  for (const queue_figures& queue : minute.queues()) {
    const stretch full = past.longest([&](const stretch& step) {
      return backlog(step.from, queue.label) != 0 && backlog(step.to, queue.label) != 0;
    });
    if (full.length() >= 500ms) {
      parts.push_back(fmt::format("all {} threads for {} were busy for {}, with {} waiting",
                                  queue.thread_limit, queue.label, readable_time(full.seconds()),
                                  counted(backlog(full.to, queue.label), "job")));
    }
    if (queue.refused != 0) {
      parts.push_back(fmt::format("the queue for {} was full, and refused {}", queue.label,
                                  counted(queue.refused, "job")));
    }
  }
  if (const auto denied =
          growth(minute.from.loop.thread_failures, minute.to.loop.thread_failures)) {
    parts.push_back("the system refused a new thread " + counted(denied, "time"));
  }
  return joined(parts);
}

template <losses vitals::* ToLimit>
evidence clients_lost(const recent_past& past) {
  const stretch minute = past.whole();
  std::vector<std::string> parts;
  const auto mention = [&](std::uint64_t losses::* total, const char* noun, const char* fate) {
    const std::uint64_t lost = growth(minute.from.*ToLimit.*total, minute.to.*ToLimit.*total);
    if (lost != 0) parts.push_back(counted(lost, noun) + fate);
  };
  mention(&losses::refused, "request", " got a 503");
  mention(&losses::refused_by_storage, "request", " got a 503 from storage");
  mention(&losses::cut_short, "connection", " had a response cut short");
  return joined(parts);
}

evidence descriptors_running_out(const recent_past& past) {
  const auto used = [](const vitals& reading) {
    return percent(reading.descriptors.open, reading.descriptors.limit);
  };
  const vitals& worst = *std::ranges::max_element(past.readings(), {}, used);
  // Open files have only a share of the descriptors, which can run out long before the rest.
  if (used(worst) < 80) return clients_lost<&vitals::to_descriptor_limit>(past);
  return fmt::format("{} of {} descriptors were open, with {}", worst.descriptors.open,
                     worst.descriptors.limit, counted(worst.connections, "connection"));
}

evidence cpu_throttled(const recent_past& past) {
  const cpu_throttling& before = past.readings().front().loop.throttling;
  const cpu_throttling& now = past.readings().back().loop.throttling;
  const std::uint64_t throttled = growth(before.throttled_periods, now.throttled_periods);
  const std::uint64_t periods = growth(before.periods, now.periods);
  if (throttled < 5 || percent(throttled, periods) < 5) return std::nullopt;
  return fmt::format("the cgroup used up its quota{} in {} of {} periods, and was held for {}",
                     now.quota ? fmt::format(" of {:.2g} cores", *now.quota) : "", throttled,
                     periods, readable_time(to_seconds(growth(before.throttled, now.throttled))));
}

evidence saturated_loop(const recent_past& past) {
  const stretch busy = past.longest([](const stretch& step) {
    // A loop that is not turning at all is stalled, which has another mend.
    return step.to.loop.utilisation_since(step.from.loop) >= 0.9 &&
           step.to.loop.turns > step.from.loop.turns;
  });
  // Batching keeps a loop busy long before anyone has to wait for it.
  if (busy.length() < 2500ms || busy.lag().mean() < 0.001) return std::nullopt;
  const auto handlers = busy.handlers();
  return fmt::format(
      "the loop was {:.0f}% busy for {}, at {:.0f} requests a second, and events waited {} on "
      "average{}",
      100 * busy.to.loop.utilisation_since(busy.from.loop), readable_time(busy.seconds()),
      static_cast<double>(busy.increase(&vitals::requests)) / busy.seconds(),
      readable_time(busy.lag().mean()),
      handlers.empty() ? "" : "; the most time went to " + handlers.front().name);
}

evidence cache_too_small(const recent_past& past) {
  const stretch minute = past.whole();
  const std::uint64_t refetches = minute.increase(&vitals::cache_refetches);
  const std::uint64_t lookups = minute.increase(&vitals::cache_lookups);
  if (refetches < 100 || percent(refetches, lookups) < 10) return std::nullopt;
  return fmt::format("{} of {} lookups read a file that the {:.4g} MiB cache had just evicted",
                     refetches, lookups,
                     static_cast<double>(minute.to.cache_capacity) / (1U << 20U));
}

evidence slow_clients(const recent_past& past) {
  constexpr std::uint64_t several = 5;
  std::vector<std::string> parts;
  // Every large download waits for its client. A slow one seldom makes room for more.
  const stretch held = past.longest([](const stretch& step) {
    const std::uint64_t blocked = std::min(step.from.blocked_transfers, step.to.blocked_transfers);
    if (blocked < several) return false;
    const auto handlers = step.handlers();
    const auto resumed =
        std::ranges::find(handlers, "http.writable", &metrics::loop_snapshot::handler::name);
    return resumed == handlers.end() || resumed->calls < blocked;
  });
  if (held.length() >= 1500ms) {
    parts.push_back(fmt::format("{} responses waited {} for clients that read little or nothing",
                                held.to.blocked_transfers, readable_time(held.seconds())));
  }
  if (const auto cut = past.whole().increase(&vitals::client_timeouts); cut >= several) {
    parts.push_back(fmt::format("{} clients were cut off for not sending or not reading", cut));
  }
  return joined(parts);
}

evidence log_reader_lags(const recent_past& past) {
  std::vector<std::string> parts;
  for (const auto& [total, log] : {std::pair{&vitals::dropped_access_lines, "access log (stdout)"},
                                   {&vitals::dropped_daemon_lines, "daemon's log (stderr)"}}) {
    const std::uint64_t lost = past.whole().increase(total);
    if (lost != 0) parts.push_back(fmt::format("the {} lost {}", log, counted(lost, "line")));
  }
  return joined(parts);
}

constexpr auto rule_table = std::to_array<rule>({
    {"stalled_loop", "The loop stood still for a second or more", stalled_loop,
     "`loopserve stalls` has the cause and the stack. If it was starved, give the process CPU; "
     "otherwise, unless it was a drill, report that stack as a bug."},
    {"hung_storage", "Storage stopped answering", hung_storage,
     "Check the server or device behind that mount; the daemon's log names the calls. Cached files "
     "and other mounts still serve, and a restart will not help."},
    {"memory_limit", "The memory limit is turning clients away",
     clients_lost<&vitals::to_memory_limit>,
     "Raise --memory-limit, or the container's limit if it follows that. A smaller --cache-size "
     "leaves more of it to connections."},
    {"connection_limit", "The connection limit is turning clients away",
     clients_lost<&vitals::to_connection_limit>,
     "Raise --max-connections or, if that is not set, the hard descriptor limit (ulimit -Hn, "
     "LimitNOFILE, --ulimit nofile); or add replicas."},
    {"overload", "Requests queue for so long that some are refused",
     clients_lost<&vitals::to_overload>,
     "Add replicas; if storage refused them, speed it up or raise --cache-size. To let requests "
     "wait instead, raise --overload-delay, or set it to 0."},
    {"descriptors_running_out", "Descriptors are running out", descriptors_running_out,
     "Raise the hard limit (ulimit -Hn, LimitNOFILE, --ulimit nofile), or lower --idle-timeout."},
    {"pool_at_bound", "The pool is at its bound", pool_at_bound,
     "Speed up that storage, raise --cache-size so that fewer requests need it, or add replicas. "
     "If threads were refused, raise the limit on processes."},
    {"cpu_throttled", "A CPU quota is holding the daemon back", cpu_throttled,
     "Raise or remove the CPU limit. One whole core is enough for the loop."},
    {"saturated_loop", "The loop has no time to spare", saturated_loop,
     "One process uses one core: add replicas, or more processes with --reuse-port."},
    {"slow_storage", "Storage is slow", slow_storage,
     "Move the files to faster storage, or raise --cache-size so that fewer requests wait for it."},
    {"cache_too_small", "The cache is too small for the files in demand", cache_too_small,
     "Raise --cache-size, and the memory limit with it."},
    {"slow_clients", "Clients are slow", slow_clients,
     "They hold descriptors and buffers, but do not delay the loop. Check the network towards "
     "them, or lower --send-timeout and --head-timeout to drop them sooner."},
    {"log_reader_lags", "Whatever reads the log is not keeping up", log_reader_lags,
     "Check the log collector or the disk under the log, or use --access-log off."},
});

}  // namespace

std::span<const rule> all_rules() { return rule_table; }

}  // namespace loopserve::admin
