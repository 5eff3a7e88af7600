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
      : authorization{value}, client{from}, parent_{&parent} {}

  void work() override {
    accepted = against->passwords && verify_credentials(*against->passwords, authorization);
  }
  void done() override { parent_->finish(*this); }

  const std::string authorization;
  const http::peer_address client;
  std::shared_ptr<const rules> against;
  std::ptrdiff_t rank = 0;  // how many its client had waiting
  bool accepted = false;
  waiting_room<bool> waiting;

 private:
  authenticator* parent_;
};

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
    const auto found = known->find(key);
    if (found != known->end() && http::same_secret(authorization, found->second))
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
  added->rank = places;
  const auto behind = std::find_if(line_.begin() + (line_.empty() ? 0 : 1), line_.end(),
                                   [places](const auto& each) { return each->rank > places; });
  line_.insert(behind, added);
  auto joined = added->waiting.join(wake);
  if (line_.size() == 1) start_next();
  return joined;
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
    memory& known = ended.accepted ? right_ : wrong_;
    if (known.size() == most_remembered) known.clear();
    known.insert_or_assign(key_of(ended.authorization), ended.authorization);
    ended.waiting.conclude(ended.accepted);
  }
  start_next();
}

}  // namespace loopserve::site
