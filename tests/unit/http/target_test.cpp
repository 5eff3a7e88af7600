#include "server/http/target.hpp"

#include <filesystem>
#include <random>

#include <gtest/gtest.h>

#include "server/http/media_type.hpp"

namespace loopserve::http {
namespace {

/// The checked path, with `!` before it if hidden; or `refused`.
std::string checked(std::string_view target) {
  std::string scratch;
  std::string_view problem;
  const auto path = checked_path::parse(split_target(target).path, scratch, problem);
  if (!path) return problem.empty() ? "refused with no reason" : "refused";
  return (path->is_hidden() ? "!" : "") + std::string{path->text()};
}

TEST(checked_path, decodes_once_and_resolves_dots) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"/", ""},
      {"/a/b.txt?x=%zz", "a/b.txt"},
      {"/a%23b", "a#b"},
      {"/50%25", "50%"},
      {"/%2541", "%41"},
      {"/x%20y+z", "x y+z"},
      {"/%3F.html", "?.html"},
      {"//a///b/", "a/b/"},
      {"/a/./b/../c", "a/c"},
      {"/a/b/..", "a/"},
      {"/a/.", "a/"},
      {"/a/..", ""},
      {"http://host:1/a?b", "a"},
      {"http://host", ""},
      {"/.env", "!.env"},
      {"/%2egit/config", "!.git/config"},
      {"/a/...", "!a/..."},
      {"/.well-known/x.json", ".well-known/x.json"},
      {"/.well-known/.x", "!.well-known/.x"},
      {"/..", "refused"},
      {"/a/%2e%2e%2f%2e%2e/b", "refused"},
      {"/50%", "refused"},
      {"/a%00", "refused"},
      {"a", "refused"},
      {"*", "refused"},
  };
  for (const auto& [target, expected] : cases) EXPECT_EQ(checked(target), expected) << target;
}

TEST(checked_path, agrees_with_the_standard_library_on_random_paths) {
  std::mt19937 random{1};
  constexpr std::array segments{"a", "bc", ".", "..", "", "d.e"};
  for (int round = 0; round < 5000; ++round) {
    std::string target;
    for (auto count = random() % 7 + 1; count > 0; --count) {
      target.append("/").append(segments[random() % segments.size()]);
    }
    const std::string normal = std::filesystem::path{"." + target}.lexically_normal();
    const std::string expected = normal.starts_with("..") ? "refused" : normal == "." ? "" : normal;
    ASSERT_EQ(checked(target), expected) << target;
  }
}

TEST(checked_path, finds_the_index_whether_or_not_it_was_decoded) {
  for (const std::string_view target : {"/a/", "/%61/"}) {
    std::string scratch = "left over";
    std::string_view problem;
    EXPECT_EQ(checked_path::parse(target, scratch, problem)->plus("index.html", scratch).text(),
              "a/index.html");
  }
}

TEST(encode_path, leaves_nothing_that_could_end_a_header_or_name_a_host) {
  EXPECT_EQ(encode_path("a b/c?\r\n"), "a%20b/c%3F%0D%0A");
  EXPECT_EQ(encode_path("\\example.org:'<"), "%5Cexample.org%3A%27%3C");
}

TEST(media_type, can_be_overridden_and_says_what_gains_from_compression) {
  EXPECT_EQ(media_type_of("a.MD", {{"md", "text/plain"}}), "text/plain; charset=utf-8");
  EXPECT_EQ(media_type_of("a.txt", {{"txt", "text/plain; charset=latin1"}}),
            "text/plain; charset=latin1");
  for (const char* name : {"a.js", "a.svg", "a.wasm", "a.json", "a.webmanifest"}) {
    EXPECT_TRUE(is_compressible(media_type_of(name))) << name;
  }
  for (const char* name : {"a.png", "a.woff2", "a.docx", "a.gz", "a.safetensors"}) {
    EXPECT_FALSE(is_compressible(media_type_of(name))) << name;
  }
}

TEST(media_type, goes_by_the_last_extension_in_any_case) {
  EXPECT_EQ(media_type_of("a.mjs"), "text/javascript; charset=utf-8");
  EXPECT_EQ(media_type_of("x/PHOTO.JPG"), "image/jpeg");
  EXPECT_EQ(media_type_of("a.html.gz"), "application/gzip");
  EXPECT_EQ(media_type_of("a.html/README"), "application/octet-stream");
  EXPECT_EQ(media_type_of("html"), "application/octet-stream");
}

}  // namespace
}  // namespace loopserve::http
