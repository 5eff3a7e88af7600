#include "server/log/access_log.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <spdlog/logger.h>

#include <loopserve/published.hpp>

#include "server/http/target.hpp"
#include "server/log/byte_ring.hpp"

namespace loopserve::log {

/// A record in the ring is an access_record, then the text that its views stand for.
class access_log::queue final : public record_queue {
 public:
  explicit queue(access_format format) : formatter_{format} {}

  bool push(access_record& record) {
    std::size_t size = sizeof record;
#pragma GCC unroll 4
    for (const auto text : texts) {
      record.*text = (record.*text).substr(0, longest_text);
      size += (record.*text).size();
    }
    const bool queued = ring_.push(size, [&record](char* out) {
      std::memcpy(out, &record, sizeof record);
      out += sizeof record;
#pragma GCC unroll 4
      for (const auto text : texts) {
        out = std::copy_n((record.*text).data(), (record.*text).size(), out);
      }
    });
    if (queued) taken_.add(1);
    return queued;
  }

  batch drain(spdlog::logger& out) override {
    char* const full = &lines_[batch_bytes];
    char* end = lines_.get();
    const std::size_t count = ring_.pop([&](std::string_view bytes) {
      access_record record;
      std::memcpy(&record, bytes.data(), sizeof record);
      bytes.remove_prefix(sizeof record);
#pragma GCC unroll 4
      for (const auto text : texts) {
        record.*text = bytes.substr(0, (record.*text).size());
        bytes.remove_prefix((record.*text).size());
      }
      end = formatter_.write(end, record);
      return end < full;
    });
    const auto size = static_cast<std::size_t>(end - lines_.get());
    if (count != 0) out.log(spdlog::level::info, spdlog::string_view_t{lines_.get(), size});
    return {count, end >= full};
  }

  std::uint64_t taken() const override { return taken_.get(); }

 private:
  static constexpr std::array texts{&access_record::method, &access_record::path,
                                    &access_record::referer, &access_record::user_agent};
  static constexpr std::size_t longest_text = 2048;
  static constexpr std::size_t most_text = texts.size() * longest_text;
  static constexpr std::size_t batch_bytes = std::size_t{128} * 1024;

  byte_ring ring_{std::size_t{4} << 20U, sizeof(access_record) + most_text};
  published<std::uint64_t> taken_;
  alignas(64) access_formatter formatter_;
  std::unique_ptr<char[]> lines_ =
      std::make_unique_for_overwrite<char[]>(batch_bytes + access_formatter::room_for(most_text));
};

access_log::access_log(int fd, access_format format, std::vector<http::network> trusted_proxies)
    : trusted_proxies_{std::move(trusted_proxies)},
      queue_{std::make_shared<queue>(format)},
      writer_{queue_, fd, "access-log"} {}

void access_log::on_exchange(const http::request& asked, const http::outcome& result) {
  access_record record{.time = std::chrono::system_clock::now(),
                       .peer = http::client_of(asked, trusted_proxies_),
                       .result = result,
                       .protocol = asked.protocol,
                       .method = asked.method_text,
                       .path = http::split_target(asked.target).path,
                       .referer = asked[http::field::referer],
                       .user_agent = asked[http::field::user_agent]};
  if (queue_->push(record)) {
    writer_.notify();
  } else {
    writer_.count_dropped();
  }
}

}  // namespace loopserve::log
