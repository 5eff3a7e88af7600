#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include <loopserve/pool.hpp>

namespace loopserve::detail {

/// A first-in, first-out list linked through the tickets themselves.
class ticket_list {
 public:
  bool empty() const { return head_ == nullptr; }
  std::size_t size() const { return size_; }

  void push_back(job_ticket* ticket) {
    ticket->next = nullptr;
    (head_ == nullptr ? head_ : tail_->next) = ticket;
    tail_ = ticket;
    ++size_;
  }

  void push_front(job_ticket* ticket) {
    if (head_ == nullptr) tail_ = ticket;
    ticket->next = std::exchange(head_, ticket);
    ++size_;
  }

  job_ticket* pop_front() {
    --size_;
    return std::exchange(head_, head_->next);
  }

 private:
  job_ticket* head_ = nullptr;
  job_ticket* tail_ = nullptr;
  std::size_t size_ = 0;
};

/// Passes tickets between threads without a lock.
class alignas(64) ticket_mailbox {
 public:
  bool empty() const { return newest_.load() == nullptr; }

  void push(job_ticket* ticket) {
    ticket->next = newest_.load(std::memory_order_relaxed);
    while (!newest_.compare_exchange_weak(ticket->next, ticket)) {
    }
  }

  /// Everything so far, oldest first.
  ticket_list take_all() {
    ticket_list taken;
    job_ticket* ticket = empty() ? nullptr : newest_.exchange(nullptr);
    while (ticket != nullptr) taken.push_front(std::exchange(ticket, ticket->next));
    return taken;
  }

 private:
  std::atomic<job_ticket*> newest_{nullptr};
};

}  // namespace loopserve::detail
