#include "server/transport/certificate_watcher.hpp"

#include <fmt/format.h>

#include "server/base/errors.hpp"

namespace loopserve::transport {
namespace {

constexpr std::chrono::seconds look_period{1};
// Whoever learns a ticket key can read the TLS 1.2 sessions that it sealed, so none lasts long.
constexpr std::chrono::hours ticket_key_life{12};

}  // namespace

/// The loop reads its results only while it is out of the pool.
class certificate_watcher::reload final : public job {
 public:
  reload(certificate_watcher& parent, tls_files files, time_point now)
      : parent_{&parent}, files_{std::move(files)}, now_{now} {
    build(read_tls_pair(files_));
  }

  void prepare(time_point now) { now_ = now; }

  void work() override {
    problem.clear();
    renewed = false;
    try {
      if (tls_pair found = read_tls_pair(files_); found != pair_) {
        build(std::move(found));
        renewed = true;
      }
    } catch (const startup_error& refusal) {
      problem = refusal.what();
    }
    if (now_ - built_ >= ticket_key_life) rotate_ticket_key();
  }

  void done() override { parent_->take(*this); }
  std::string_view subject() const override { return files_.certificate.native(); }

  std::shared_ptr<const tls_context> context;
  std::string problem;
  bool renewed = false;

 private:
  void build(tls_pair pair) {
    auto made = std::make_shared<const tls_context>(files_, pair);
    const http::date today = http::current_date();
    const std::string bad_dates = made->date_problem(today);
    if (context && context->date_problem(today).empty() && !bad_dates.empty()) {
      throw startup_error{fmt::format("--tls-cert {}: {}", files_.certificate.string(), bad_dates)};
    }
    context = std::move(made);
    pair_ = std::move(pair);
    built_ = now_;
  }

  void rotate_ticket_key() {
    try {
      build(pair_);
    } catch (const startup_error& refusal) {
      problem = refusal.what();
    }
  }

  certificate_watcher* parent_;
  tls_files files_;
  tls_pair pair_;  // that `context` was made from
  time_point now_;
  time_point built_;
};

certificate_watcher::certificate_watcher(loop& owner, log::daemon_log& log, const tls_files& files)
    : loop_{&owner}, log_{&log}, job_{std::make_shared<reload>(*this, files, owner.read_clock())} {
  use(job_->context);
  look_later();
}

certificate_watcher::~certificate_watcher() {
  next_look_.cancel();
  loop_->pool().cancel(*job_);
}

void certificate_watcher::look_later() {
  const auto look = [this] {
    job_->prepare(loop_->now());
    loop_->pool().submit(thread_pool::other_queue, "certificate", job_,
                         {.referenced = false, .bounded = false});
  };
  next_look_ = loop_->set_timeout(look_period, named("tls.reload", look));
  next_look_.unref();
}

void certificate_watcher::take(const reload& ended) {
  use(ended.context);
  if (ended.renewed) {
    renewals_.add();
    announce();
  }
  // Two files are not replaced at one instant, so a problem counts once it has been seen twice.
  const bool settled = ended.problem.empty() || ended.problem == last_problem_;
  last_problem_ = ended.problem;
  if (settled && ended.problem != reported_problem_) {
    reported_problem_ = ended.problem;
    if (!ended.problem.empty()) log_->error("keeping the old certificate: " + ended.problem);
    refused_.set(ended.problem.empty() ? 0 : 1);
  }
  look_later();
}

void certificate_watcher::use(std::shared_ptr<const tls_context> context) {
  current_ = std::move(context);
  expiry_.set(current_->expires().time_since_epoch().count());
}

void certificate_watcher::announce() const {
  log_->info("using the certificate for " + current_->describe());
  if (std::string problem = current_->date_problem(http::current_date()); !problem.empty()) {
    log_->warn(std::move(problem));
  }
}

void certificate_watcher::collect(metrics::families& out) const {
  out.gauge("tls_certificate_expiry_timestamp_seconds",
            "When the certificate in use expires, in Unix time.", {},
            static_cast<double>(expiry_.value()));
  out.gauge("tls_certificate_refused",
            "1 while the files hold a pair that cannot be used, and an older one is served.", {},
            static_cast<double>(refused_.value()));
  out.counter("tls_certificate_reloads_total", "New certificates taken into use since the start.",
              {}, static_cast<double>(renewals_.value()));
}

}  // namespace loopserve::transport
