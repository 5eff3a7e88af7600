#include "server/log/access_log.hpp"

#include <array>
#include <cstring>

#include <spdlog/logger.h>

#include "server/http/target.hpp"
#include "server/log/byte_ring.hpp"

namespace loopserve::log {

/// A record in the ring is an access_record, then the text that its views stand for.
class access_log::queue final : public record_queue {
 public:
  explicit queue(access_format format) : formatter_{format} {}

  bool push(access_record record) {
    std::size_t size = sizeof record;
    for (const auto text : texts) {
      record.*text = (record.*text).substr(0, longest_text);
      size += (record.*text).size();
    }
    return ring_.push(size, [&record](char* out) {
      std::memcpy(out, &record, sizeof record);
      out += sizeof record;
      for (const auto text : texts) out += (record.*text).copy(out, longest_text);
    });
  }

  bool drain(spdlog::logger& out) override {
    lines_.clear();
    ring_.pop(batch_size, [this](std::string_view bytes) {
      access_record record;
      std::memcpy(&record, bytes.data(), sizeof record);
      bytes.remove_prefix(sizeof record);
      for (const auto text : texts) {
        record.*text = bytes.substr(0, (record.*text).size());
        bytes.remove_prefix((record.*text).size());
      }
      if (!lines_.empty()) lines_ += '\n';
      formatter_.append(lines_, record);
    });
    if (lines_.empty()) return false;
    out.log(spdlog::level::info, spdlog::string_view_t{lines_});
    return true;
  }

 private:
  static constexpr std::array texts{&access_record::method, &access_record::path,
                                    &access_record::referer, &access_record::user_agent};
  static constexpr std::size_t longest_text = 2048;
  static constexpr std::size_t batch_size = 256;

  byte_ring ring_{std::size_t{4} << 20U, sizeof(access_record) + texts.size() * longest_text};
  access_formatter formatter_;
  std::string lines_;
};

access_log::access_log(int fd, access_format format, std::vector<http::network> trusted_proxies)
    : trusted_proxies_{std::move(trusted_proxies)},
      queue_{std::make_shared<queue>(format)},
      writer_{queue_, fd, "access-log", "%v"} {}

void access_log::on_exchange(const http::request& asked, const http::outcome& result) {
  const bool queued = queue_->push({.time = std::chrono::system_clock::now(),
                                    .peer = http::client_of(asked, trusted_proxies_),
                                    .result = result,
                                    .protocol = asked.protocol,
                                    .method = asked.method_text,
                                    .path = http::split_target(asked.target).path,
                                    .referer = asked[http::field::referer],
                                    .user_agent = asked[http::field::user_agent]});
  if (queued) {
    writer_.notify();
  } else {
    writer_.count_dropped();
  }
}

}  // namespace loopserve::log
