#include "tests/e2e/sites/site_test.hpp"

namespace loopserve::testing {
namespace {

class real_clients : public site_test {
 protected:
  /// Returns what wget says.
  std::string wget(const std::string& mode, const std::string& path) {
    const process_result result =
        run({.command = {"wget", "--no-config", "--no-proxy", "--no-hsts", "-S", "-nH", "-P",
                         outside() / "copy", mode, url(path)}});
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.errors;
  }

  /// Builds a package, and publishes a flat repository that holds only it.
  std::string publish(const std::string& version) const {
    const std::string control = "Package: greeting\nVersion: " + version +
                                "\nArchitecture: all\nMaintainer: Ada <ada@example.org>\n"
                                "Description: a greeting\n";
    outside().write("package/DEBIAN/control", control);
    const std::string name = "pool/greeting_" + version + "_all.deb";
    run_tool({"dpkg-deb", "--nocheck", "--build", outside() / "package", root().write(name, "")});
    root().replace("Packages", control + "Filename: " + name + "\nSize: " + size_of(name) +
                                   "\nSHA256: " + sha256_of(name) + '\n');
    run_tool({"gzip", "-kf", root() / "Packages"});
    std::string release = "Date: Wed, 01 Jan 2020 00:00:00 UTC\nSHA256:\n";
    for (const std::string index : {"Packages", "Packages.gz"}) {
      release += ' ' + sha256_of(index) + ' ' + size_of(index) + ' ' + index + '\n';
    }
    root().replace("Release", release);
    return read_file(root() / name);
  }

  /// APT_CONFIG is read first, so with `Dir` set there apt touches nothing of the system's.
  void apt_get(const std::vector<std::string>& words) {
    for (const char* folder : {"etc/apt/apt.conf.d", "etc/apt/preferences.d",
                               "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"}) {
      std::filesystem::create_directories(outside() / "apt" / folder);
    }
    outside().write("apt/etc/apt/sources.list", "deb [trusted=yes] " + url("/") + " ./\n");
    const std::string config =
        "Dir \"" + (outside() / "apt").string() + "\";\nDir::State::status \"" +
        outside().write("apt/status", "").string() + "\";\n" + "Acquire::http::Proxy \"DIRECT\";\n";
    std::vector<std::string> command{"env", "-C", outside().path(), "apt-get"};
    command.insert(command.end(), words.begin(), words.end());
    const process_result result =
        run({.command = command,
             .environment = {"APT_CONFIG=" + outside().write("apt.conf", config).string()}});
    EXPECT_EQ(result.status, 0) << result.output << result.errors;
  }

 private:
  std::string size_of(const std::string& name) const {
    return std::to_string(std::filesystem::file_size(root() / name));
  }
  std::string sha256_of(const std::string& name) const {
    return run_tool({"sha256sum", root() / name}).substr(0, 64);
  }
};

TEST_F(real_clients, curl_resumes_a_download) {
  const std::string content = script_of(streamed_size);
  write_settled("a.txt", content);
  start({"--htpasswd", set_password("pw")});
  const std::string copy = outside().write("copy", content.substr(0, 100 * kib));
  EXPECT_EQ(run_tool({"curl", "-q", "-sSf", "--noproxy", "*", "-u", "ada:pw", "--compressed", "-C",
                      "-", "-o", copy, "-w", "%{http_code} %{size_download}", url("/a.txt")}),
            "206 " + std::to_string(500 * kib));
  EXPECT_TRUE(read_file(copy) == content);
}

TEST_F(real_clients, wget_mirrors_a_tree_through_its_listings) {
  const std::vector<std::string> names{"a#b", "50%", "x y+z", "?.txt", "a&b", "sub dir/deep/a.js"};
  for (const std::string& name : names) write_settled(name, name);
  root().write(".env", "secret");
  start({"--listing"});
  wget("-m", "/");
  for (const std::string& name : names) EXPECT_EQ(read_file(outside() / "copy" / name), name);
  EXPECT_FALSE(std::filesystem::exists(outside() / "copy/.env"));
}

TEST_F(real_clients, wget_fetches_again_only_what_has_changed) {
  write_settled("a", "one");
  start();
  wget("-N", "/a");
  EXPECT_THAT(wget("-N", "/a"), HasSubstr("304 Not Modified"));
  EXPECT_EQ(read_file(outside() / "copy/a"), "one");
  root().replace("a", "two");
  wget("-N", "/a");
  EXPECT_EQ(read_file(outside() / "copy/a"), "two");
}

TEST_F(real_clients, apt_updates_and_downloads_each_release) {
  start({"--listing", "--immutable", "/pool/*"});
  for (const std::string version : {"1.0+b1", "2.0~rc1"}) {
    const std::string package = publish(version);
    apt_get({"update", "--error-on=any"});
    apt_get({"download", "greeting"});
    EXPECT_TRUE(read_file(outside() / ("greeting_" + version + "_all.deb")) == package);
  }
}

}  // namespace
}  // namespace loopserve::testing
