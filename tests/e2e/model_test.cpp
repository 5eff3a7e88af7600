// Random changes to a small tree, after each of which the server must agree with the file system.

#include <array>
#include <map>
#include <random>

#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

namespace fs = std::filesystem;

class random_site {
 public:
  random_site(const temp_dir& sandbox, unsigned seed)
      : site_(sandbox / "site"), outside_(sandbox / "outside"), random_(seed) {
    fs::create_directory(site_);
    sandbox.write("outside/a", "outside the root");
  }

  const fs::path& path() const { return site_; }
  std::size_t below(std::size_t bound) { return random_() % bound; }

  /// So few names that changes, links and requests keep meeting.
  fs::path any_name() {
    static constexpr std::array names{"a", "b", "index.html"};
    fs::path name = names.at(below(names.size()));
    for (std::size_t depth = below(3); depth > 0; --depth) name = names.at(below(2)) / name;
    return name;
  }

  /// Tries one change, which the file system may well refuse, and describes it.
  std::string change() {
    const fs::path subject = any_place();
    std::error_code refused;
    const bool is_file = fs::is_regular_file(fs::symlink_status(subject, refused));
    const std::size_t choice = below(12);
    if (choice < 4) {
      if (!is_file) fs::remove(subject, refused);
      if (is_file) fs::permissions(subject, fs::perms::owner_all);
      if (!fs::is_directory(subject, refused)) write_file(subject, any_content());
      return "write " + subject.string();
    }
    if (choice < 7) {
      fs::remove(subject, refused);
      fs::create_directory(subject, refused);
      return "make the folder " + subject.string();
    }
    if (choice < 9) {
      const fs::path target = any_link_target(subject);
      fs::remove(subject, refused);
      fs::create_symlink(target, subject, refused);
      return "link " + subject.string() + " to " + target.string();
    }
    if (choice == 9) {
      const fs::path destination = any_place();
      fs::rename(subject, destination, refused);
      return "rename " + subject.string() + " to " + destination.string();
    }
    if (choice == 10 && is_file) {
      fs::permissions(subject, fs::perms::none);
      return "lock " + subject.string();
    }
    fs::remove_all(subject, refused);
    return "remove " + subject.string();
  }

  /// The status, and for 200 the body, that the target should get now.
  response expected(const std::string& target) const {
    const bool wants_index = target.ends_with('/');
    std::error_code error;
    const fs::path real =
        fs::canonical(site_.string() + target + (wants_index ? "index.html" : ""), error);
    if (error || !(real / "").string().starts_with((site_ / "").string())) return {.status = 404};
    if (fs::is_directory(real)) return {.status = wants_index ? 404 : 301};
    if (fs::status(real).permissions() == fs::perms::none) return {.status = 403};
    return {.status = 200, .body = read_file(real)};
  }

 private:
  /// A name in a real folder of the site, so that no change can follow a link out of it.
  fs::path any_place() {
    while (true) {
      fs::path place = site_ / any_name();
      std::error_code error;
      const fs::path folder = fs::canonical(place.parent_path(), error);
      if (folder == place.parent_path() && fs::is_directory(folder)) return place;
    }
  }

  std::string any_content() { return random_bytes(below(10) == 0 ? streamed_size : 8, random_()); }

  fs::path any_link_target(const fs::path& link) {
    const fs::path target = below(6) == 0 ? outside_ : site_ / any_name();
    return below(2) == 0 ? target : target.lexically_relative(link.parent_path());
  }

  fs::path site_;
  fs::path outside_;
  std::mt19937 random_;
};

/// A client that revalidates its copies as a browser does, and reports what it would show.
class caching_client {
 public:
  explicit caching_client(http_client client) : client_(std::move(client)) {}

  response view(const std::string& target) {
    response& copy = copies_[target];
    header_list conditions;
    if (copy.has("etag")) conditions.emplace_back("If-None-Match", copy.header("etag"));
    response reply = client_.get(target, conditions);
    if (reply.status == 200) copy = reply;
    return reply.status == 304 ? copy : reply;
  }

 private:
  http_client client_;
  std::map<std::string, response> copies_;
};

class model : public daemon_test, public ::testing::WithParamInterface<unsigned> {};

INSTANTIATE_TEST_SUITE_P(with_seed, model, ::testing::Range(1U, 5U));

TEST_P(model, the_server_agrees_with_the_file_system) {
  random_site site(root(), GetParam());
  launch({.arguments = {site.path(), "--access-log", "off"}});
  caching_client browser(connect());

  std::set<int> statuses_seen;
  for (int step = 0; step < 500; ++step) {
    const std::string change = site.change();
    for (int visit = 0; visit < 12; ++visit) {
      const std::string target = "/" + site.any_name().string() + (site.below(4) == 0 ? "/" : "");
      const response expected = site.expected(target);
      const response seen = browser.view(target);
      ASSERT_TRUE(
          delivers(seen, expected.status == 200 ? expected.body : seen.body, expected.status))
          << target << " after step " << step << ": " << change << '\n'
          << run_tool({"find", site.path(), "-printf", "%M %P %l\n"});
      statuses_seen.insert(seen.status);
    }
  }
  EXPECT_EQ(statuses_seen, (std::set{200, 301, 403, 404}));
}

}  // namespace
}  // namespace loopserve::testing
