#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "server/http/date.hpp"
#include "server/http/response.hpp"

struct nghttp2_hd_deflater;

namespace loopserve::transport::http2 {

/// Writes response heads in HPACK. It never uses the dynamic table, so what it writes is valid on
/// every connection, and a file's headers are encoded only once.
class response_encoder {
 public:
  /// Throws std::bad_alloc.
  response_encoder();

  void set_date(http::date now);
  /// Valid until the next call. `announce_table` starts it by setting the table's size to zero,
  /// which satisfies whatever limit the client has set.
  std::string_view encode(const http::response& answer, bool announce_table);

 private:
  void append_field(std::string& out, std::string_view name, std::string_view value);
  void encode_shared(const http::header_list& headers);

  std::unique_ptr<nghttp2_hd_deflater, void (*)(nghttp2_hd_deflater*)> deflater_;
  http::date date_;
  std::string date_field_;
  std::string lower_name_;
  std::string block_;
};

}  // namespace loopserve::transport::http2
