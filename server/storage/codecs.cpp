#include "server/storage/codecs.hpp"

#include <algorithm>
#include <array>

#define ZLIB_CONST
#include <brotli/encode.h>
#include <zlib.h>
#include <zstd.h>

// The levels are those at which each library takes a few milliseconds for 100 KiB, since the first
// request waits. Whoever wants the smallest files precompresses them.

namespace loopserve::storage {
namespace {

std::size_t compress_zstd(std::string_view input, std::span<char> out) {
  const std::size_t size = ZSTD_compress(out.data(), out.size(), input.data(), input.size(), 7);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

std::size_t compress_brotli(std::string_view input, std::span<char> out) {
  std::size_t size = out.size();
  const bool fits = BrotliEncoderCompress(5, 20, BROTLI_MODE_GENERIC, input.size(),
                                          reinterpret_cast<const std::uint8_t*>(input.data()),
                                          &size, reinterpret_cast<std::uint8_t*>(out.data())) != 0;
  return fits ? size : 0;
}

std::size_t compress_gzip(std::string_view input, std::span<char> out) {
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

std::size_t compress(http::coding with, std::string_view input, std::span<char> out) {
  constexpr std::array codecs{compress_zstd, compress_brotli, compress_gzip};
  return codecs[static_cast<std::size_t>(with)](input, out);
}

// These lie just above what zstd 1.5 and brotli 1.0 were measured to allocate at the levels above.
std::uint64_t memory_of_encoder(http::coding with, std::uint64_t input_size) {
  constexpr std::uint64_t kib = 1024;
  switch (with) {
    case http::coding::zstd:
      return std::min(64 * kib + 28 * input_size, 6700 * kib);
    case http::coding::brotli:
      return std::min({1280 * kib + 26 * input_size, 4096 * kib + 6 * input_size, 15'000 * kib});
    default:
      return 272 * kib;
  }
}

}  // namespace loopserve::storage
