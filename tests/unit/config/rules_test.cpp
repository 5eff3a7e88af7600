#include "config/command_line.hpp"
#include "tests/unit/config/fixtures.hpp"

namespace loopserve::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class site_config : public with_folder {
 protected:
  settings load(std::string_view content) const {
    return parse({"/srv", "--config", write("a.toml", content)}, {}).values;
  }
};

constexpr std::string_view every_kind_of_rule = R"(
immutable = ["/assets/*", "*.woff2"]
cors = "HTTPS://App.example.org:443/, http://localhost:5173"
trusted_proxies = ["10.0.0.0/8", "::1"]
allow_links_to = ["blobs", "/data"]
base_path = "docs/"

[[headers]]
path = "*.pdf"
Content-Disposition = ' attachment; filename="pe\ña.pdf" '
X-Content-Type-Options = ""

[[redirects]]
from = "/old/*"
to = "/*"

[[redirects]]
from = "/a b"
to = "https://example.org/?q=1#x"
status = 307

[types]
".MD" = "text/plain"
root = "application/x-root"
)";

TEST_F(site_config, reads_lists_and_rules) {
  const settings values = load(every_kind_of_rule);
  EXPECT_THAT(values.immutable, ElementsAre("/assets/*", "*.woff2"));
  EXPECT_THAT(values.cors, ElementsAre("https://app.example.org", "http://localhost:5173"));
  EXPECT_THAT(values.trusted_proxies, ElementsAre(network{"10.0.0.0", 8}, network{"::1", 128}));
  EXPECT_THAT(values.allow_links_to, ElementsAre(folder() / "blobs", "/data"));
  EXPECT_EQ(values.base_path, "/docs");
  const header_rule pdf{"*.pdf",
                        {{"Content-Disposition", R"(attachment; filename="pe\ña.pdf")"},
                         {"X-Content-Type-Options", ""}}};
  EXPECT_THAT(values.rules.headers, ElementsAre(pdf));
  EXPECT_THAT(values.rules.redirects,
              ElementsAre(redirect_rule{"/old/*", "/*", 301},
                          redirect_rule{"/a b", "https://example.org/?q=1#x", 307}));
  EXPECT_THAT(values.rules.types,
              ElementsAre(Pair("md", "text/plain"), Pair("root", "application/x-root")));
}

TEST_F(site_config, reads_back_from_the_output_of_check) {
  const auto checked =
      parse({"check", "/srv", "--config", write("a.toml", every_kind_of_rule)}, {});
  EXPECT_EQ(load(checked.text), checked.values);
}

TEST_F(site_config, adds_up_a_repeated_flag_which_replaces_the_files_list) {
  const std::string file = write("a.toml", "immutable = ['/file/*']");
  EXPECT_THAT(parse({"/srv", "--config", file, "--immutable=/a,/b", "--immutable", "/c"}, {})
                  .values.immutable,
              ElementsAre("/a", "/b", "/c"));
  EXPECT_THAT(parse({"/srv", "--config", file}, {"LOOPSERVE_IMMUTABLE=/x, /y"}).values.immutable,
              ElementsAre("/x", "/y"));
}

TEST_F(site_config, names_the_line_and_the_fault) {
  const std::string header = "[[headers]]\npath = '/*'\n";
  const auto redirect = [](const std::string& from, const std::string& to) {
    return "[[redirects]]\nfrom = '" + from + "'\nto = '" + to + "'\n";
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"immutable = ['assets/*']", "does not start with / or *"},
      {"cors = ['example.org']", "is not an origin"},
      {"cors = ['https://example.org/app']", "is not an origin"},
      {"trusted_proxies = ['10.0.0.0/33']", "is not a network"},
      {"base_path = '/a?b'", "is not a plain path"},
      {"[headers]\npath = '/*'", ":1: headers is a list of tables"},
      {"[[headers]]\nA = 'b'", ":1: a header rule needs a path"},
      {header + "Content-length = '1'", ":3: Content-length is set by the server"},
      {header + "'A b' = 'c'", ":3: \"A b\" is not a header name"},
      {header + R"(A = "b\r\nC: d")", ":3: \"A\" needs one line of text"},
      {header + "A = 1", ":3: \"A\" needs one line of text"},
      {header + "spa = true", ":3: spa is a setting"},
      {redirect("old", "/new"), ":1: a redirect needs a path"},
      {redirect("/old", "new"), ":1: a redirect needs a path or a URL"},
      {redirect("/*/old", "/new"), ":1: a star can only be the last"},
      {redirect("/old", "/new/*"), ":1: a star can only be the last"},
      {redirect("/old", "/a b"), ":1: to is a URL"},
      {redirect("/docs/*", "/docs/v2/*"), ":1: the redirect matches its own target"},
      {redirect("/a", "/a?v=2"), ":1: the redirect matches its own target"},
      {redirect("/old", "/new") + "status = 200", ":4: this is not a redirect's status"},
      {redirect("/old", "/new") + "code = 302", ":4: \"code\" is not part of a redirect"},
      {"[types]\nmd = 'plain'", ":2: write one extension"},
      {"[types]\n'tar.gz' = 'a/b'", ":2: write one extension"},
      {"[types]\nhtpasswd = 'etc/users'", ":2: htpasswd is a setting"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { load(each.first); }), HasSubstr(each.second)) << each.first;
  }
}

}  // namespace
}  // namespace loopserve::config
