#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace loopserve {

enum class listener_id : std::uint64_t {};

/// A list of listeners, as in Node's EventEmitter, but one object for each event and typed.
template <class... Args>
class event {
 public:
  using listener = std::function<void(const Args&...)>;

  listener_id on(listener function) { return add(std::move(function), false); }
  listener_id once(listener function) { return add(std::move(function), true); }

  /// Returns whether the listener was there.
  bool off(listener_id id) {
    if (!entries_) return false;
    return std::erase_if(own_entries(), [id](const auto& each) { return each->id == id; }) != 0;
  }

  /// Calls the listeners now, in the order they were added. Returns whether there were any.
  ///
  /// As in Node, adding or removing listeners affects only later emits. A listener may emit again,
  /// or destroy the event.
  bool emit(const Args&... args) {
    const std::shared_ptr<const entry_list> snapshot = entries_;
    if (!snapshot) return false;
    bool any = false;
    for (const std::shared_ptr<entry>& each : *snapshot) {
      if (each->spent) continue;
      any = true;
      if (each->once) {
        each->spent = true;
        std::exchange(each->function, nullptr)(args...);
      } else {
        each->function(args...);
      }
    }
    return any;
  }

  std::size_t listener_count() const {
    if (!entries_) return 0;
    return static_cast<std::size_t>(
        std::ranges::count_if(*entries_, [](const auto& each) { return !each->spent; }));
  }

 private:
  struct entry {
    listener function;
    listener_id id{};
    bool once = false;
    bool spent = false;
  };
  using entry_list = std::vector<std::shared_ptr<entry>>;

  listener_id add(listener function, bool once) {
    const listener_id id{++last_id_};
    own_entries().push_back(std::make_shared<entry>(entry{std::move(function), id, once}));
    return id;
  }

  // Copies the list if an emit is walking it, and drops the spent entries.
  entry_list& own_entries() {
    if (!entries_) entries_ = std::make_shared<entry_list>();
    if (entries_.use_count() > 1) entries_ = std::make_shared<entry_list>(*entries_);
    std::erase_if(*entries_, [](const auto& each) { return each->spent; });
    return *entries_;
  }

  std::shared_ptr<entry_list> entries_;
  std::uint64_t last_id_ = 0;
};

}  // namespace loopserve
