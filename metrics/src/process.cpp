#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <sstream>
#include <string>

#include <loopserve/metrics/families.hpp>
#include <loopserve/metrics/process.hpp>

namespace loopserve::metrics {

namespace {

double seconds_on(clockid_t which) {
  timespec now{};
  ::clock_gettime(which, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

void add_stat_fields(families& out) {
  std::ifstream file{"/proc/self/stat"};
  const std::string text{std::istreambuf_iterator<char>{file}, {}};
  // The second field is the program's name, which may hold spaces and brackets.
  std::istringstream rest{text.substr(text.rfind(')') + 1)};
  const std::vector<std::string> fields{std::istream_iterator<std::string>{rest}, {}};
  if (fields.size() < 22) return;
  // Numbered as in proc(5).
  const auto field = [&](std::size_t number) { return std::stod(fields[number - 3]); };

  // Worked out once: a value that wavered would look like a restart.
  static const double start_time = seconds_on(CLOCK_REALTIME) - seconds_on(CLOCK_BOOTTIME) +
                                   field(22) / static_cast<double>(::sysconf(_SC_CLK_TCK));
  out.gauge("start_time_seconds", "Start time of the process since the Unix epoch in seconds.", {},
            start_time);
  out.gauge("threads", "Number of OS threads in the process.", {}, field(20));
  out.gauge("virtual_memory_bytes", "Virtual memory size in bytes.", {}, field(23));
  out.gauge("resident_memory_bytes", "Resident memory size in bytes.", {},
            field(24) * static_cast<double>(::sysconf(_SC_PAGESIZE)));
}

std::optional<double> count_descriptors() {
  constexpr const char* folder = "/proc/self/fd";
  // From Linux 6.2 the size is the count. That takes no descriptor and no time.
  struct stat facts{};
  if (::stat(folder, &facts) == 0 && facts.st_size > 0) return static_cast<double>(facts.st_size);

  std::error_code error;
  double count = -1;  // the listing's own
  for (std::filesystem::directory_iterator entry{folder, error}; !error && entry != end(entry);
       entry.increment(error)) {
    ++count;
  }
  return error ? std::nullopt : std::optional{count};
}

void add_limit(families& out, decltype(RLIMIT_AS) resource, std::string_view name,
               std::string_view help) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) == 0) {
    out.gauge(name, help, {}, static_cast<double>(limit.rlim_cur));
  }
}

}  // namespace

std::vector<prometheus::MetricFamily> process_metrics::Collect() const {
  families out{"process"};
  out.counter("cpu_seconds_total", "Total user and system CPU time spent in seconds.", {},
              seconds_on(CLOCK_PROCESS_CPUTIME_ID));
  add_stat_fields(out);
  if (const auto open = count_descriptors()) {
    out.gauge("open_fds", "Number of open file descriptors.", {}, *open);
  }
  add_limit(out, RLIMIT_NOFILE, "max_fds", "Maximum number of open file descriptors.");
  add_limit(out, RLIMIT_AS, "virtual_memory_max_bytes",
            "Maximum amount of virtual memory available in bytes.");
  return std::move(out).take();
}

}  // namespace loopserve::metrics
