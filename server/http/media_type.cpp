#include "server/http/media_type.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>

#include "server/http/text.hpp"

namespace loopserve::http {
namespace {

struct media_row {
  std::string_view extensions;
  std::string_view type;
};

constexpr auto media_rows = std::to_array<media_row>({
    {"html htm", "text/html; charset=utf-8"},
    {"css", "text/css; charset=utf-8"},
    {"js mjs cjs", "text/javascript; charset=utf-8"},
    {"txt text log asc conf ini sha256 sha512 md5", "text/plain; charset=utf-8"},
    {"md markdown", "text/markdown; charset=utf-8"},
    {"csv", "text/csv; charset=utf-8"},
    {"tsv", "text/tab-separated-values; charset=utf-8"},
    {"ics", "text/calendar; charset=utf-8"},
    {"vtt", "text/vtt; charset=utf-8"},
    {"json map", "application/json"},
    {"jsonld", "application/ld+json"},
    {"geojson", "application/geo+json"},
    {"jsonl ndjson", "application/x-ndjson"},
    {"webmanifest", "application/manifest+json"},
    {"xml xsl xsd", "application/xml"},
    {"xhtml", "application/xhtml+xml"},
    {"atom", "application/atom+xml"},
    {"rss", "application/rss+xml"},
    {"yaml yml", "application/yaml"},
    {"toml", "application/toml"},
    {"wasm", "application/wasm"},
    {"pdf", "application/pdf"},
    {"epub", "application/epub+zip"},
    {"rtf", "application/rtf"},
    {"zip whl", "application/zip"},
    {"gz tgz", "application/gzip"},
    {"zst", "application/zstd"},
    {"xz", "application/x-xz"},
    {"bz2", "application/x-bzip2"},
    {"7z", "application/x-7z-compressed"},
    {"tar", "application/x-tar"},
    {"jar", "application/java-archive"},
    {"deb", "application/vnd.debian.binary-package"},
    {"rpm", "application/x-rpm"},
    {"apk", "application/vnd.android.package-archive"},
    {"iso", "application/x-iso9660-image"},
    {"sig", "application/pgp-signature"},
    {"m3u8", "application/vnd.apple.mpegurl"},
    {"mpd", "application/dash+xml"},
    {"srt", "application/x-subrip"},
    {"parquet", "application/vnd.apache.parquet"},
    {"docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
    {"xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
    {"pptx", "application/vnd.openxmlformats-officedocument.presentationml.presentation"},
    {"png", "image/png"},
    {"apng", "image/apng"},
    {"jpg jpeg", "image/jpeg"},
    {"gif", "image/gif"},
    {"webp", "image/webp"},
    {"avif", "image/avif"},
    {"jxl", "image/jxl"},
    {"heic", "image/heic"},
    {"svg", "image/svg+xml"},
    {"ico", "image/vnd.microsoft.icon"},
    {"bmp", "image/bmp"},
    {"tif tiff", "image/tiff"},
    {"woff", "font/woff"},
    {"woff2", "font/woff2"},
    {"ttf", "font/ttf"},
    {"otf", "font/otf"},
    {"mp3", "audio/mpeg"},
    {"m4a", "audio/mp4"},
    {"aac", "audio/aac"},
    {"ogg oga opus", "audio/ogg"},
    {"flac", "audio/flac"},
    {"wav", "audio/wav"},
    {"weba", "audio/webm"},
    {"mp4 m4v", "video/mp4"},
    {"m4s", "video/iso.segment"},
    {"webm", "video/webm"},
    {"ogv", "video/ogg"},
    {"mov", "video/quicktime"},
    {"mkv", "video/x-matroska"},
    {"avi", "video/x-msvideo"},
    {"mpg mpeg", "video/mpeg"},
    {"ts", "video/mp2t"},
    {"gltf", "model/gltf+json"},
    {"glb", "model/gltf-binary"},
});

std::unordered_map<std::string_view, std::string_view> index_by_extension() {
  std::unordered_map<std::string_view, std::string_view> index;
  for (auto [extensions, type] : media_rows) {
    while (!extensions.empty()) index.emplace(take_until(extensions, ' '), type);
  }
  return index;
}

}  // namespace

std::string_view media_type_of(std::string_view path) {
  static const auto types = index_by_extension();
  const std::size_t dot = path.find_last_of("./");
  if (dot != std::string_view::npos && path[dot] == '.') {
    std::string extension{path.substr(dot + 1)};
    std::ranges::transform(extension, extension.begin(), to_lower);
    if (const auto found = types.find(extension); found != types.end()) return found->second;
  }
  return "application/octet-stream";
}

}  // namespace loopserve::http
