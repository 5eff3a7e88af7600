#include "server/transport/roster.hpp"

#include <algorithm>

namespace loopserve::transport {
namespace {

// A client that has just had a response is likely to be sending its next request.
constexpr std::chrono::seconds idle_patience{1};
// A slow reader's window opens only now and then. One that has shown so is not judged by it.
constexpr std::chrono::seconds long_pause{1};
constexpr std::chrono::seconds reader_patience{5};
constexpr std::chrono::milliseconds audit_period{100};
constexpr std::size_t idle_crowd = 256;
constexpr std::size_t sockets_per_audit = 1024;
constexpr std::size_t looked_at_for_heaviest = 64;

}  // namespace

roster::roster(connection_host& host, log::daemon_log& log) : host_{&host}, log_{&log} {
  host.stats.connection_limit.set(static_cast<std::int64_t>(host.options.limits.connections));
}

roster::~roster() {
  auditor_.cancel();
  for (line& each : lines_) each.clear_and_dispose(std::default_delete<connection>{});
}

std::size_t roster::admitted() {
  return line_of(standing::idle).size() + line_of(standing::sending).size() +
         line_of(standing::working).size();
}

void roster::publish_count() {
  const std::size_t count = admitted() + line_of(standing::turned_away).size();
  host_->stats.connections.set(static_cast<std::int64_t>(count));
  // All that is overcounted stays within an eighth of the budget.
  most_unmeasured_ = std::min<std::size_t>(host_->memory.budget() / 8 / (count + 1), 1U << 20U);
}

std::vector<connection*> roster::all() {
  std::vector<connection*> found;
  for (line& each : lines_) {
    for (connection& open : each) found.push_back(&open);
  }
  return found;
}

void roster::add(connection& opened) {
  line_of(opened.listed_as_).push_back(opened);
  opened.listed_since_ = host_->events.now();
  update(opened);
  publish_count();
}

void roster::remove(connection& closed) {
  line& from = line_of(closed.listed_as_);
  from.erase(from.iterator_to(closed));
  closed.audit_place_.unlink();
  host_->memory.change(std::exchange(closed.charged_, 0), 0);
  publish_count();
}

void roster::account(connection& served) {
  if (!served.is_closed()) update(served);
  if (!host_->memory.is_crowded()) return;
  if (host_->memory.is_full()) complain(http::limit::memory);
  free_memory();
  while (host_->memory.is_exceeded() && cut_heaviest(served)) {
  }
}

void roster::update(connection& each) {
  const client_link& link = each.link_;
  if (each.unmeasured_ > most_unmeasured_) each.has_backlog();
  // Nothing announces input while it is not being read.
  const std::size_t held = each.memory() + link.bytes->memory() + link.input.capacity() +
                           link.in_kernel + (each.unread_input_ ? receive_buffer : 0);
  host_->memory.change(each.charged_, held);
  each.charged_ = static_cast<std::uint32_t>(held);

  standing now = each.awaits();
  if (now == standing::idle && each.scheduled) now = standing::working;
  if (now == standing::idle && each.backlogged_) now = standing::sending;
  if (each.moved_on_ && each.listed_as_ == standing::sending &&
      host_->events.now() - each.listed_since_ >= long_pause) {
    each.reads_slowly_ = true;
  }
  if (now == standing::sending && each.reads_slowly_) now = standing::working;
  if (link.welcome == welcome::no_room) now = standing::turned_away;
  if (std::exchange(each.moved_on_, false) || now != each.listed_as_) list(each, now);

  if (link.in_kernel == 0 || each.audit_place_.is_linked()) return;
  unsettled_.push_back(each);
  if (auditor_.active()) return;
  auditor_ = host_->events.set_interval(audit_period, named("http.audit", [this] { audit(); }));
  auditor_.unref();
}

void roster::list(connection& each, standing which) {
  line& from = line_of(std::exchange(each.listed_as_, which));
  line& to = line_of(which);
  to.splice(to.end(), from, from.iterator_to(each));
  each.listed_since_ = host_->events.now();
}

void roster::audit() {
  const connection* const last = unsettled_.empty() ? nullptr : &unsettled_.back();
  bool more = last != nullptr;
  if (!more) auditor_.cancel();
  for (std::size_t count = 0; more && count < sockets_per_audit; ++count) {
    connection& each = unsettled_.front();
    unsettled_.pop_front();
    more = &each != last;
    // While memory is ample, one that is being answered again and again can stay overcounted.
    if (each.listed_as_ == standing::idle && !host_->memory.is_tight() &&
        host_->events.now() - each.listed_since_ < idle_patience) {
      unsettled_.push_back(each);
      continue;
    }
    each.has_backlog();
    update(each);
  }
}

bool roster::make_room() {
  const server_limits& limits = host_->options.limits;
  while (admitted() >= limits.connections && evict(http::limit::connections)) {
  }
  free_memory();
  for (line& away = line_of(standing::turned_away); away.size() >= limits.turned_away;) {
    cut(away.front(), http::limit::connections);
  }
  // Short of memory, a connection is let in all the same: turning it away would take as much.
  if (admitted() < limits.connections) return true;
  complain(http::limit::connections);
  return false;
}

void roster::free_memory() {
  while (host_->memory.is_crowded() && evict(http::limit::memory)) {
  }
}

bool roster::evict(http::limit cause) {
  // One idle connection frees a whole descriptor, but only a crowd of them holds much memory.
  const bool even_recent =
      cause == http::limit::connections || line_of(standing::idle).size() > idle_crowd;
  const auto oldest = [this](standing which, duration patience) -> connection* {
    line& waiting = line_of(which);
    const bool due =
        !waiting.empty() && host_->events.now() - waiting.front().listed_since_ >= patience;
    return due ? &waiting.front() : nullptr;
  };
  connection* chosen = oldest(standing::idle, idle_patience);
  if (chosen == nullptr) chosen = oldest(standing::sending, reader_patience);
  if (chosen == nullptr && even_recent) chosen = oldest(standing::idle, duration::zero());
  if (chosen == nullptr) return false;

  // It may have moved on since it was listed.
  const auto listed = std::pair{chosen->listed_as_, chosen->listed_since_};
  if (chosen->link_.in_kernel != 0) chosen->has_backlog();
  update(*chosen);
  if (listed != std::pair{chosen->listed_as_, chosen->listed_since_}) return true;

  if (chosen->listed_as_ == standing::sending) {
    cut(*chosen, cause);
  } else {
    evict_idle(*chosen, cause);
  }
  return true;
}

void roster::evict_idle(connection& oldest, http::limit cause) {
  if (cause == http::limit::connections && oldest.is_new() &&
      host_->events.now() - oldest.listed_since_ < idle_patience) {
    // Its request is probably on the way, and deserves an answer.
    oldest.link_.welcome = welcome::no_room;
  } else {
    oldest.make_way();
  }
  if (!oldest.is_closed()) return update(oldest);
  host_->stats.evicted(cause).idle.add();
  finish_eviction(oldest, cause);
}

bool roster::cut_heaviest(connection& suspect) {
  const auto weight = [](const connection& each) { return each.charged_ + each.pinned_; };
  connection* heaviest = suspect.is_closed() ? nullptr : &suspect;
  for (line& each : lines_) {
    auto next = each.begin();
    for (std::size_t left = looked_at_for_heaviest; left != 0 && next != each.end(); --left) {
      if (heaviest == nullptr || weight(*next) > weight(*heaviest)) heaviest = &*next;
      ++next;
    }
  }
  if (heaviest == nullptr) return false;
  if (heaviest->unmeasured_ == 0) {
    cut(*heaviest, http::limit::memory);
  } else {
    heaviest->has_backlog();
    update(*heaviest);
  }
  return true;
}

void roster::cut(connection& victim, http::limit cause) {
  host_->stats.evicted(cause).busy.add();
  victim.abort(http::abort_reason::evicted);
  finish_eviction(victim, cause);
}

void roster::finish_eviction(connection& ended, http::limit cause) {
  ended.link_.bytes.reset();  // its descriptor cannot wait for the close phase
  complain(cause);
}

void roster::complain(http::limit cause) {
  if (!host_->options.warns_at_limits || !complaints_.allows(host_->events.now())) return;
  log_->warn(cause == http::limit::connections
                 ? "at the limit of connections, so idle ones are closed and new ones may be "
                   "refused; raise --max-connections or the descriptor limit (ulimit -n)"
                 : "clients hold all the memory that they may, so idle connections are closed "
                   "and requests may be refused; raise --memory-limit");
}

}  // namespace loopserve::transport
