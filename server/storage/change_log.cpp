#include "server/storage/change_log.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include <climits>
#include <xxhash.h>

namespace loopserve::storage {

change_slot slot_of(int watch, std::string_view name) {
  return static_cast<change_slot>(
      XXH3_64bits_withSeed(name.data(), name.size(), static_cast<std::uint64_t>(watch)));
}

void change_log::drain(const watch_set& watches) {
  const int inotify = watches.descriptor();
  if (inotify < 0) return;
  constexpr int most_reads = 32;
  constexpr std::size_t longest_event = sizeof(inotify_event) + NAME_MAX + 1;
  std::array<char, 32 * 1024> events;

  for (int reads = 0; reads < most_reads; ++reads) {
    const ssize_t got = ::read(inotify, events.data(), events.size());
    if (got <= 0) return;
    const auto size = static_cast<std::size_t>(got);
    for (std::size_t at = 0; at < size;) {
      inotify_event event;
      std::memcpy(&event, &events[at], sizeof event);
      at += sizeof event;
      if ((event.mask & IN_Q_OVERFLOW) != 0) record_everything();
      // Nothing rests on a precaution's lasting, and a scan ends so many that their slots would
      // cover those of the whole cache.
      if ((event.mask & IN_IGNORED) != 0 && watches.was_a_precaution(event.wd)) continue;
      record(slot_of(event.wd, event.len == 0 ? "" : &events[at]));
      if (event.len == 0 && (event.mask & IN_IGNORED) == 0) record(slot_while_watched(event.wd));
      at += event.len;
    }
    if (events.size() - size >= longest_event) return;  // it stopped for want of events, not room
  }
  record_everything();  // what is still queued could be about any file
}

bool change_log::catch_up(std::span<const change_slot> slots, moment& since) const {
  const auto is_later = [&](change_slot slot) { return changed_[slot] > since; };
  if (everything_changed_ > since || std::ranges::any_of(slots, is_later)) return false;
  since = now_;
  return true;
}

}  // namespace loopserve::storage
