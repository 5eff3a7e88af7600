#include "server/http/multipart.hpp"

#include <utility>
#include <vector>

#include <fmt/format.h>

namespace loopserve::http {
namespace {

class multipart_body final : public body_source {
 public:
  multipart_body(std::span<const byte_range> parts, multipart_options options)
      : parts_{parts.begin(), parts.end()}, options_{std::move(options)} {
    for (const byte_range part : parts_) {
      texts_->push_back(fmt::format(
          "\r\n--{}\r\nContent-Type: {}\r\nContent-Range: {}\r\n\r\n", options_.boundary,
          options_.media_type,
          fmt::format(content_range_format, part.offset, part.end() - 1, options_.file_size)));
      size_ += part.length;
    }
    texts_->push_back(fmt::format("\r\n--{}--\r\n", options_.boundary));
    for (const std::string& text : *texts_) size_ += text.size();
  }

  std::uint64_t size() const override { return size_; }
  storage_time time() const override { return time_; }

  std::size_t memory() const override {
    constexpr std::size_t per_part = 256;
    return parts_.size() * per_part + options_.in_memory.view.size() +
           (source_ ? source_->memory() : 0);
  }

  body_step pull(const direct_socket& socket, std::size_t room) override {
    if (left_ == 0) return with_next_text({});
    const byte_range part = parts_[next_ - 1];
    if (options_.in_memory.owner) {
      left_ = 0;
      return {.bytes = {options_.in_memory.owner,
                        options_.in_memory.view.substr(part.offset, part.length)}};
    }
    if (!source_) source_ = options_.open(part);
    body_step step = source_->pull(socket, room);
    left_ -= step.sent + step.bytes.view.size();
    if (left_ == 0) time_ = time_ + std::exchange(source_, nullptr)->time();
    return step.sent != 0 && left_ == 0 ? with_next_text(std::move(step)) : step;
  }

 private:
  body_step with_next_text(body_step step) {
    if (next_ < parts_.size()) left_ = parts_[next_].length;
    step.bytes = {texts_, (*texts_)[next_++]};
    return step;
  }

  std::vector<byte_range> parts_;
  multipart_options options_;
  // What comes before each part, and after the last.
  std::shared_ptr<std::vector<std::string>> texts_ = std::make_shared<std::vector<std::string>>();
  std::uint64_t size_ = 0;
  std::size_t next_ = 0;
  std::uint64_t left_ = 0;  // of the part under way
  std::unique_ptr<body_source> source_;
  storage_time time_;
};

}  // namespace

std::unique_ptr<body_source> make_multipart(std::span<const byte_range> parts,
                                            multipart_options options) {
  return std::make_unique<multipart_body>(parts, std::move(options));
}

}  // namespace loopserve::http
