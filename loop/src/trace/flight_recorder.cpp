#include <algorithm>

#include <loopserve/flight_recorder.hpp>
#include <loopserve/loop.hpp>

#include "history.hpp"
#include "trace/chrome_trace.hpp"

namespace loopserve {

namespace detail {

// A history with a second one beside it, for the values around stalls.
template <class Event>
class reel {
 public:
  explicit reel(std::size_t capacity) : recent_{capacity}, kept_{capacity} {}

  void append(const Event& event) {
    recent_.append(event);
    if (recent_.end() <= keep_until_) [[unlikely]]
      keep_up_to_date();
  }

  /// Keeps the latest values, and those that come next.
  void keep_surroundings() {
    const std::uint64_t before = recent_.capacity() * 3 / 16;
    kept_until_ = std::max(kept_until_ + before, recent_.end()) - before;
    keep_until_ = recent_.end() + recent_.capacity() / 16;
    keep_up_to_date();
  }

  std::vector<Event> read() const {
    std::vector<Event> all = recent_.read();
    const std::vector<Event> kept = kept_.read();
    all.insert(all.end(), kept.begin(), kept.end());
    return all;
  }

 private:
  [[gnu::noinline]] void keep_up_to_date() {
    while (kept_until_ < recent_.end()) kept_.append(recent_.at(kept_until_++));
  }

  history<Event> recent_;
  std::uint64_t keep_until_ = 0;
  std::uint64_t kept_until_ = 0;
  history<Event> kept_;
};

}  // namespace detail

class flight_recorder::tape final : public observer {
 public:
  tape(loop& recorded, const flight_recorder_options& options)
      : loop_{&recorded},
        status_{recorded.status()},
        threshold_{options.stall_threshold},
        events_{options.events},
        jobs_{options.jobs} {
    recorded.add_observer(*this);
  }
  tape(const tape&) = delete;
  tape& operator=(const tape&) = delete;
  ~tape() override { loop_->remove_observer(*this); }

  void on_run(time_point now) override { last_end_.set(now); }

  void on_callback(const callback_record& record) override {
    events_.append({record.begin, record.end, record.handler,
                    facts(kind::callback, record.ran_in, record.count)});
    last_end_.set(record.end);
  }

  void on_busy_period(const busy_period& period) override {
    asleep_since_ = period.end;
    if (period.end - period.due < threshold_) return;
    events_.append({period.due, period.end, {}, facts(kind::stall, phase::idle)});
    events_.keep_surroundings();
    jobs_.keep_surroundings();
  }

  void on_turn(const turn_record& record) override {
    const duration slept = record.spent[phase::idle];
    if (slept == duration::zero()) return;
    events_.append({asleep_since_,
                    asleep_since_ + slept,
                    {},
                    detail::loop_event::pack(record.number, kind::sleep, phase::idle)});
  }

  void on_job(const job_record& record) override {
    jobs_.append({record.submitted, record.begin, record.end, record.op, record.queue,
                  record.worker, detail::short_text::of(record.subject)});
  }

  std::string chrome_trace() const {
    std::vector<detail::loop_event> events = events_.read();
    const time_point now = status_->now();
    const time_point busy_since = status_->busy_since.get();
    if (now - busy_since >= threshold_) {
      const phase where = status_->current_phase.get();
      events.push_back({busy_since, now, {}, facts(kind::stall, phase::idle)});
      if (where != phase::idle) {
        events.push_back({std::clamp(last_end_.get(), busy_since, now), now, status_->handler.get(),
                          facts(kind::unfinished, where)});
      }
    }
    return detail::to_chrome_trace(std::move(events), jobs_.read(), status_->pool);
  }

 private:
  using kind = detail::loop_event::kind;

  std::uint64_t facts(kind what, phase where, std::uint64_t count = 1) const {
    return detail::loop_event::pack(status_->turns.get() + 1, what, where, count);
  }

  loop* loop_;
  std::shared_ptr<const loop_status> status_;
  duration threshold_;
  published<time_point> last_end_;
  time_point asleep_since_;
  detail::reel<detail::loop_event> events_;
  detail::reel<detail::job_event> jobs_;
};

flight_recorder::flight_recorder(loop& recorded, flight_recorder_options options)
    : tape_{std::make_unique<tape>(recorded, options)} {}

flight_recorder::~flight_recorder() = default;

std::string flight_recorder::chrome_trace() const { return tape_->chrome_trace(); }

}  // namespace loopserve
