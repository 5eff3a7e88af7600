#include "config/command_line.hpp"

#include <array>

#include "config/sources.hpp"
#include "tests/unit/config/fixtures.hpp"

namespace loopserve::config {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;

std::string start_refusal(const std::vector<std::string>& args,
                          const std::vector<std::string>& environment = {}) {
  return refusal([&] { parse(args, environment); });
}

TEST(command_line, serves_a_directory_on_loopback_without_looking_at_it) {
  const auto given = parse({"/no/such/folder"}, {});
  EXPECT_EQ(given.what, command::serve);
  EXPECT_EQ(given.values.root, "/no/such/folder");
  EXPECT_EQ(to_string(given.values.listen), "127.0.0.1:8080");
  EXPECT_EQ(to_string(given.values.admin_listen), "127.0.0.1:9464");
}

TEST(command_line, takes_flags_on_either_side_of_the_directory) {
  const auto given = parse({"--access-log", "off", "site", "--log-level=WARN"}, {});
  EXPECT_EQ(given.values.root, "site");
  EXPECT_EQ(given.values.access_log, access_log_format::off);
  EXPECT_EQ(given.values.log_level, log_level::warn);
}

TEST(command_line, takes_the_last_of_a_repeated_flag) {
  EXPECT_EQ(parse({"--cache-size", "1", "--cache-size", "0", "site"}, {}).values.cache_size, 0U);
}

TEST(command_line, serves_directories_with_awkward_names) {
  EXPECT_EQ(parse({"--", "--site"}, {}).values.root, "--site");
  EXPECT_EQ(parse({"./check"}, {}).what, command::serve);
  EXPECT_EQ(parse({"check", "check"}, {}).values.root, "check");
  EXPECT_EQ(parse({"[a,b]"}, {}).values.root, "[a,b]");
  EXPECT_EQ(parse({"--root", "[a,b]"}, {}).values.root, "[a,b]");
}

TEST(command_line, needs_exactly_one_directory) {
  EXPECT_THAT(start_refusal({}), HasSubstr("no directory to serve"));
  EXPECT_THAT(start_refusal({"check"}), HasSubstr("no directory to serve"));
  EXPECT_THAT(start_refusal({"chek", "site"}), HasSubstr(R"("chek" and "site" cannot both)"));
}

TEST(command_line, names_the_flag_with_a_bad_or_missing_value) {
  EXPECT_EQ(start_refusal({"site", "--access-log", "xml"}),
            R"(--access-log: "xml" is not a choice; use one of json, combined, off)");
  EXPECT_THAT(start_refusal({"site", "--listen"}), HasSubstr("--listen needs a value"));
}

TEST(command_line, suggests_the_flag_that_was_meant) {
  EXPECT_THAT(start_refusal({"site", "--disk-timout=1s"}), HasSubstr("mean --disk-timeout TIME?"));
  EXPECT_THAT(start_refusal({"site", "--port", "80"}), HasSubstr("mean --listen ADDR:PORT?"));
  EXPECT_THAT(start_refusal({"site", "-p", "80"}), HasSubstr("mean --listen ADDR:PORT?"));
  EXPECT_THAT(start_refusal({"site", "--listng"}), HasSubstr("mean --listing?"));
  EXPECT_THAT(start_refusal({"site", "--no-gzip"}), HasSubstr("mean --compression=false?"));
  EXPECT_THAT(start_refusal({"site", "-a"}), HasSubstr("see loopserve --help"));
  EXPECT_EQ(start_refusal({"site", "--zebra"}), R"("--zebra" is not a flag; see loopserve --help)");
}

TEST(command_line, refuses_one_port_for_both_listeners) {
  EXPECT_THAT(start_refusal({"site", "--listen", "localhost:9464"}), HasSubstr("are both"));
  EXPECT_THAT(start_refusal({"site", "--listen", ":9464"}), HasSubstr("are both"));
  EXPECT_THAT(start_refusal({"site", "--admin-listen", "[::]:8080"}), HasSubstr("are both"));
  EXPECT_NO_THROW(parse({"site", "--listen", "127.0.0.2:9464"}, {}));
  EXPECT_NO_THROW(parse({"site", "--listen", ":0", "--admin-listen", ":0"}, {}));
}

TEST(command_line, prints_help_and_version_even_in_a_broken_environment) {
  const auto help = parse({"check", "-h"}, {"LOOPSERVE_LISTEN=?"});
  EXPECT_EQ(help.what, command::print);
  EXPECT_THAT(help.text, HasSubstr("loopserve check DIR [flags]"));
  EXPECT_THAT(help.text, HasSubstr("--disk-timeout TIME  (default: 10s)"));
  EXPECT_THAT(parse({"--version"}, {}).text, MatchesRegex("loopserve [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST(command_line, reads_the_arguments_of_main) {
  std::array<std::string, 3> text{"loopserve", "site", "LOOPSERVE_SEND_TIMEOUT=3s"};
  std::array<char*, 3> argv{text[0].data(), text[1].data(), nullptr};
  std::array<char*, 2> envp{text[2].data(), nullptr};
  const auto given = parse(2, argv.data(), envp.data());
  EXPECT_EQ(given.values.root, "site");
  EXPECT_EQ(given.values.send_timeout, 3s);
}

TEST(command_line, a_switch_takes_a_value_only_after_an_equals_sign) {
  const std::array rows{setting{"dry_run", {.kind = value_kind::toggle}}};
  const auto given = read_flags({"--dry-run", "site", "--dry-run=false"}, rows);
  EXPECT_THAT(given.words, ElementsAre("site"));
  ASSERT_EQ(given.assignments.size(), 2U);
  EXPECT_TRUE(switch_value::parse(given.assignments[0].text));
  EXPECT_FALSE(switch_value::parse(given.assignments[1].text));
  EXPECT_THAT(start_refusal({"site", "--compression", "false"}), HasSubstr("an equals sign"));
}

TEST(environment, supplies_settings_and_the_directory) {
  const auto given = parse({}, {"HOME=/", "LOOPSERVE_ROOT=/a=b", "LOOPSERVE_IDLE_TIMEOUT=2m"});
  EXPECT_EQ(given.values.root, "/a=b");
  EXPECT_EQ(given.values.idle_timeout, 2min);
}

TEST(environment, treats_an_empty_variable_as_unset) {
  EXPECT_EQ(parse({"site"}, {"LOOPSERVE_LISTEN="}).values.listen.port, 8080);
}

TEST(environment, drops_the_end_of_a_line) {
  const auto given =
      parse({}, {"LOOPSERVE_ROOT=/srv\n", "LOOPSERVE_BASE_PATH=/docs\r", "LOOPSERVE_LISTEN=\r"});
  EXPECT_EQ(given.values.root, "/srv");
  EXPECT_EQ(given.values.base_path, "/docs");
  EXPECT_EQ(given.values.listen.port, 8080);
}

TEST(environment, passes_over_the_variables_of_kubernetes_services) {
  for (const std::string service : {"LOOPSERVE", "LOOPSERVE_ADMIN", "LOOPSERVE_LISTEN"}) {
    std::vector<std::string> environment;
    for (const auto* rest :
         {"_PORT=tcp://127.0.0.9:80", "_SERVICE_HOST=127.0.0.9", "_SERVICE_PORT=80",
          "_SERVICE_PORT_HTTP=80", "_PORT_80_TCP=tcp://127.0.0.9:80", "_PORT_80_TCP_PROTO=tcp",
          "_PORT_80_TCP_PORT=80", "_PORT_443_UDP_ADDR=127.0.0.9"}) {
      environment.push_back(service + rest);
    }
    EXPECT_EQ(parse({"site"}, environment).values, parse({"site"}, {}).values) << service;
  }
}

TEST(environment, refuses_a_variable_that_would_have_no_effect) {
  EXPECT_THAT(start_refusal({"site"}, {"LOOPSERVE_PORT=80"}), HasSubstr("mean LOOPSERVE_LISTEN?"));
  EXPECT_THAT(start_refusal({"site"}, {"LOOPSERVE_CACHESIZE=1"}),
              HasSubstr("mean LOOPSERVE_CACHE_SIZE?"));
  EXPECT_THAT(start_refusal({"site"}, {"LOOPSERVE_ZEBRA=1"}), HasSubstr("unset it"));
}

TEST(environment, names_the_variable_with_a_bad_value) {
  EXPECT_EQ(start_refusal({"site"}, {"LOOPSERVE_DISK_TIMEOUT=5"}),
            "LOOPSERVE_DISK_TIMEOUT: 5 has no unit; write 5s or 5ms");
}

}  // namespace
}  // namespace loopserve::config
