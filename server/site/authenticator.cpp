#include "server/site/authenticator.hpp"

#include <algorithm>

#include "server/http/credentials.hpp"

namespace loopserve::site {
namespace {

constexpr std::size_t longest_authorization = 1024;
constexpr std::size_t most_remembered = 4096;
constexpr std::size_t longest_line = 256;
constexpr std::ptrdiff_t places_per_client = 32;

std::size_t key_of(std::string_view authorization) {
  return std::hash<std::string_view>{}(authorization);
}

}  // namespace

class authenticator::attempt final : public job {
 public:
  attempt(authenticator& parent, std::string_view value, const http::peer_address& from)
      : authorization{value}, client{from}, bytes{parent.work_memory_}, parent_{&parent} {}

  void work() override {
    accepted = against->passwords && verify_credentials(*against->passwords, authorization);
  }
  void done() override { parent_->finish(*this); }

  const std::string authorization;
  const http::peer_address client;
  storage::share bytes;
  std::shared_ptr<const rules> against;
  std::ptrdiff_t rank = 0;  // how many its client had waiting
  bool accepted = false;
  waiting_room<bool> waiting;

 private:
  authenticator* parent_;
};

authenticator::authenticator(loop& owner, std::shared_ptr<storage::budget> work_memory,
                             std::vector<http::network> trusted_proxies)
    : loop_{&owner},
      work_memory_{std::move(work_memory)},
      trusted_proxies_{std::move(trusted_proxies)},
      right_{storage::share{work_memory_}},
      wrong_{storage::share{work_memory_}} {}

authenticator::~authenticator() {
  if (!line_.empty()) loop_->pool().cancel(*line_.front());
}

void authenticator::use(std::shared_ptr<const rules> in_force) {
  if (rules_ && rules_->passwords == in_force->passwords) return;
  rules_ = std::move(in_force);
  right_.clear();
  wrong_.clear();
}

std::optional<bool> authenticator::recall(std::string_view authorization) const {
  if (authorization.empty() || authorization.size() > longest_authorization) return false;
  const std::size_t key = key_of(authorization);
  for (const memory* known : {&right_, &wrong_}) {
    const auto found = known->verdicts.find(key);
    if (found != known->verdicts.end() && http::same_secret(authorization, found->second))
      return known == &right_;
  }
  return std::nullopt;
}

std::unique_ptr<ticket<bool>> authenticator::check(const http::request& asked, waker& wake) {
  const std::string_view authorization = asked[http::field::authorization];
  for (const auto& each : line_) {
    if (http::same_secret(authorization, each->authorization)) return each->waiting.join(wake);
  }
  const http::peer_address client = http::client_of(asked, trusted_proxies_);
  const auto places =
      std::ranges::count_if(line_, [&](const auto& each) { return each->client == client; });
  if (line_.size() == longest_line || places == places_per_client) return nullptr;

  // A client with nothing else waiting goes ahead of those that have several.
  const auto added = std::make_shared<attempt>(*this, authorization, client);
  if (!added->bytes.grow_to(sizeof(attempt) + authorization.size(), storage::priority::high))
    return nullptr;
  added->rank = places;
  const auto behind = std::find_if(line_.begin() + (line_.empty() ? 0 : 1), line_.end(),
                                   [places](const auto& each) { return each->rank > places; });
  line_.insert(behind, added);
  auto joined = added->waiting.join(wake);
  if (line_.size() == 1) start_next();
  return joined;
}

void authenticator::memory::clear() {
  verdicts = decltype(verdicts){};
  bytes.shrink_to(0);
}

void authenticator::remember(memory& known, const std::string& authorization) const {
  const std::size_t cost = 128 + authorization.size();
  // Verdicts stay for good, so they get only a small part of the budget.
  if (known.verdicts.size() == most_remembered ||
      known.bytes.size() + cost > work_memory_->limit() / 32) {
    known.clear();
  }
  if (!known.bytes.grow_to(known.bytes.size() + cost, storage::priority::high)) return;
  known.verdicts.insert_or_assign(key_of(authorization), authorization);
}

void authenticator::start_next() {
  while (!line_.empty() && line_.front()->waiting.empty()) line_.pop_front();
  if (line_.empty()) return;
  line_.front()->against = rules_;
  loop_->pool().submit(thread_pool::cpu_queue, "password", line_.front(), {.bounded = false});
}

void authenticator::finish(attempt& ended) {
  // If the passwords were reloaded meanwhile, it stays first in line and is checked again.
  if (ended.against == rules_) {
    remember(ended.accepted ? right_ : wrong_, ended.authorization);
    ended.waiting.conclude(ended.accepted);
  }
  start_next();
}

}  // namespace loopserve::site
