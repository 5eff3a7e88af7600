#include "server/storage/codecs.hpp"

#define ZLIB_CONST
#include <brotli/encode.h>
#include <zlib.h>
#include <zstd.h>

// The levels are those at which each library takes a few milliseconds for 100 KiB, since the first
// request waits. Whoever wants the smallest files precompresses them.

namespace loopserve::storage {
namespace {

std::size_t compress_zstd(std::string_view input, std::string& out) {
  const std::size_t size = ZSTD_compress(out.data(), out.size(), input.data(), input.size(), 7);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

std::size_t compress_brotli(std::string_view input, std::string& out) {
  std::size_t size = out.size();
  const bool fits = BrotliEncoderCompress(5, 20, BROTLI_MODE_GENERIC, input.size(),
                                          reinterpret_cast<const std::uint8_t*>(input.data()),
                                          &size, reinterpret_cast<std::uint8_t*>(out.data())) != 0;
  return fits ? size : 0;
}

std::size_t compress_gzip(std::string_view input, std::string& out) {
  constexpr int window_with_gzip_header = 15 + 16;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(input.data()),
                  .avail_in = static_cast<uInt>(input.size()),
                  .next_out = reinterpret_cast<Bytef*>(out.data()),
                  .avail_out = static_cast<uInt>(out.size())};
  if (deflateInit2(&stream, 6, Z_DEFLATED, window_with_gzip_header, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    return 0;
  }
  const bool fits = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  deflateEnd(&stream);
  return fits ? stream.total_out : 0;
}

}  // namespace

std::string compress(http::coding with, std::string_view input, std::size_t limit) {
  constexpr std::array codecs{compress_zstd, compress_brotli, compress_gzip};
  std::string out(limit, '\0');
  out.resize(codecs[static_cast<std::size_t>(with)](input, out));
  return out;
}

}  // namespace loopserve::storage
