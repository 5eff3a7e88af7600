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
    {"html htm", "text/html"},
    {"css", "text/css"},
    {"js mjs cjs", "text/javascript"},
    {"txt text log asc conf ini sha256 sha512 md5", "text/plain"},
    {"md markdown", "text/markdown"},
    {"csv", "text/csv"},
    {"tsv", "text/tab-separated-values"},
    {"ics", "text/calendar"},
    {"vtt", "text/vtt"},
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

std::string_view bare_type_of(std::string_view path, const media_types& overrides) {
  static const auto types = index_by_extension();
  const std::size_t dot = path.find_last_of("./");
  if (dot == std::string_view::npos || path[dot] != '.') return unknown_media_type;
  const std::string extension = lowercase(path.substr(dot + 1));
  if (const auto found = overrides.find(extension); found != overrides.end()) return found->second;
  const auto found = types.find(extension);
  return found != types.end() ? found->second : unknown_media_type;
}

}  // namespace

std::string media_type_of(std::string_view path, const media_types& overrides) {
  std::string type{bare_type_of(path, overrides)};
  if (type.starts_with("text/") && type.find(';') == std::string::npos) type += "; charset=utf-8";
  return type;
}

bool is_compressible(std::string_view media_type) {
  constexpr auto endings = std::to_array<std::string_view>(
      {"json", "/xml", "+xml", "/javascript", "/yaml", "/toml", "/wasm", "/rtf", "mpegurl",
       "subrip", "/ttf", "/otf", "/bmp", "icon"});
  const std::string_view type = trim(take_until(media_type, ';'));
  return type.starts_with("text/") ||
         std::ranges::any_of(endings, [type](auto ending) { return type.ends_with(ending); });
}

}  // namespace loopserve::http
