#include <cmath>
#include <list>
#include <regex>

#include "tests/deploy/tools.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

flat_json dashboard() {
  return parse_json(read_file(in_source("deploy/grafana/dashboards/loopserve.json")));
}

/// What Grafana sends when every job and instance is selected.
std::string interpolate(std::string query) {
  query = std::regex_replace(query, std::regex(R"(\$job)"), "loopserve");
  query = std::regex_replace(query, std::regex(R"(\$instance)"), ".+");
  return std::regex_replace(query, std::regex(R"(\$__rate_interval)"), "20s");
}

/// Prometheus with deploy's own files but for the list of targets, and two replicas under the
/// compose stack's traffic.
class monitored_replicas : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::string site = in_source("deploy/example/dist");
    std::string targets;
    for (int i = 0; i < 2; ++i) {
      auto& replica = replicas_.emplace_back(daemon_options{.arguments = {site, "--drills"}});
      targets += "- targets: ['" + loopback(replica.admin_port()) + "']\n";
      traffic_.emplace_back(
          process_options{.command = {"busybox", "sh", in_source("deploy/traffic.sh"),
                                      "http://" + loopback(replica.port()), site, "120"}});
    }
    std::filesystem::copy(in_source("deploy/prometheus"), state_.path());
    state_.write("targets.yaml", targets);
    prometheus_.emplace(
        process_options{.command = {"prometheus", "--config.file", state_ / "prometheus.yaml",
                                    "--storage.tsdb.path", state_ / "data", "--web.listen-address",
                                    loopback(port_)}});
    ASSERT_TRUE(eventually([this] {
      return accepts_connections(port_) && http_client(port_).get("/-/ready").status == 200;
    })) << prometheus_->errors();
  }

  flat_json api(const std::string& target) const {
    // Long answers are chunked, which http_client does not read.
    return parse_json(run_tool({"curl", "--silent", "--show-error", "--fail", "--noproxy", "*",
                                "http://" + loopback(port_) + "/api/v1/" + target}));
  }

  flat_json query(const std::string& expression) const {
    return api("query?query=" + percent_encode(expression));
  }

  /// The results that a panel could draw.
  std::vector<double> numbers(const std::string& expression) const {
    std::vector<double> found;
    for (const auto& [path, value] : query(expression)) {
      if (path.ends_with(".value.1") && std::isfinite(std::stod(value))) {
        found.push_back(std::stod(value));
      }
    }
    return found;
  }

  void expect_data_in_every_panel() const {
    std::map<std::string, std::string> query_by_title;
    const flat_json board = dashboard();
    for (const auto& [path, expression] : board) {
      if (!path.ends_with(".expr")) continue;
      const std::string title = board.at(path.substr(0, path.find("targets")) + "title");
      query_by_title[title] = interpolate(expression);
      EXPECT_THAT(numbers(query_by_title[title]), Not(IsEmpty())) << title << ": " << expression;
    }
    EXPECT_THAT(numbers(query_by_title.at("Replicas up")), ::testing::ElementsAre(2));
    EXPECT_THAT(numbers(query_by_title.at("Memory")), SizeIs(2));
    // The range must be full of samples before rates add up.
    const std::string shares = "abs(sum(" + query_by_title.at("Phase shares") + ") - 1) < 0.05";
    EXPECT_TRUE(eventually([&] { return !numbers(shares).empty(); }, 30s));
  }

  /// A rule that names a metric which does not exist is healthy too, and never fires.
  void expect_every_rule_to_read_real_series() const {
    const flat_json rules = api("rules");
    EXPECT_THAT(values_ending_in(rules, ".health"), ::testing::ElementsAre("ok"));
    const std::regex selector(R"(\b(up|loopserve_\w+|process_\w+)(\{[^}]*\})?)");
    // The replicas speak plain HTTP, so the series about a certificate come from a third daemon.
    daemon_process secure(
        {.arguments = {in_source("deploy/example/dist")}, .spoken = protocol::tls});
    const std::string secure_series = secure.admin_get("/metrics").body;
    for (const std::string& rule : values_ending_in(rules, ".query")) {
      std::sregex_iterator match(rule.begin(), rule.end(), selector);
      EXPECT_NE(match, std::sregex_iterator()) << rule;
      for (; match != std::sregex_iterator(); ++match) {
        if (match->str().starts_with("loopserve_tls_certificate_")) {
          EXPECT_TRUE(contains(secure_series, '\n' + match->str() + ' ')) << match->str();
        } else {
          EXPECT_THAT(numbers(match->str()), Not(IsEmpty())) << match->str();
        }
      }
    }
  }

  daemon_process& first_replica() { return replicas_.front(); }

 private:
  temp_dir state_;
  std::uint16_t port_ = unused_port();
  std::list<daemon_process> replicas_;
  std::list<child_process> traffic_;
  std::optional<child_process> prometheus_;
};

// One test, because waiting for the first scrapes is most of its time.
TEST_F(monitored_replicas, fill_every_panel_and_a_drill_fires_its_alert) {
  const std::string loaded = R"(rate(loopserve_http_requests_total{code="200"}[20s]) > 0)";
  ASSERT_TRUE(eventually([&] { return numbers(loaded).size() == 2; }, 60s));
  expect_data_in_every_panel();
  expect_every_rule_to_read_real_series();

  // On a busy machine the cause "starved" can fire by itself.
  const std::string firing = R"(ALERTS{alertstate="firing", cause!="starved"})";
  EXPECT_THAT(numbers(firing), IsEmpty());
  ASSERT_EQ(request_drill(first_replica().admin_port(), "sleep", 1500), 202);
  ASSERT_TRUE(eventually([&] { return !numbers(firing).empty(); }, 30s));
  const flat_json alerts = query(firing);
  EXPECT_THAT(values_ending_in(alerts, ".alertname"),
              ::testing::ElementsAre("LoopserveLoopStalls"));
  EXPECT_THAT(values_ending_in(alerts, ".cause"), ::testing::ElementsAre("blocked"));
  EXPECT_THAT(values_ending_in(alerts, ".instance"),
              ::testing::ElementsAre(loopback(first_replica().admin_port())));
}

TEST(dashboard_panels, each_have_a_unit_a_description_and_the_variables) {
  flat_json board = dashboard();
  int panels = 0;
  for (int i = 0; board.contains("panels." + std::to_string(i) + ".type"); ++i) {
    const std::string panel = "panels." + std::to_string(i) + '.';
    if (board[panel + "type"] == "row") continue;
    ++panels;
    SCOPED_TRACE(board[panel + "title"]);
    EXPECT_THAT(board[panel + "description"], AllOf(Not(IsEmpty()), Not(HasSubstr("\n"))));
    EXPECT_THAT(board[panel + "fieldConfig.defaults.unit"], Not(IsEmpty()));
    EXPECT_EQ(board[panel + "datasource.uid"], "${datasource}");
    EXPECT_THAT(board[panel + "targets.0.expr"], AllOf(HasSubstr("$job"), HasSubstr("$instance")));
    EXPECT_LE(std::stoi(board[panel + "gridPos.x"]) + std::stoi(board[panel + "gridPos.w"]), 24);
  }
  EXPECT_GT(panels, 0);
}

TEST(runbook, has_an_entry_for_every_alert) {
  const std::string runbook = read_file(in_source("docs/alerts.md"));
  const auto alerts = lines_of(read_file(in_source("deploy/prometheus/rules.yaml")), "- alert: ");
  for (const std::string& line : alerts) {
    EXPECT_TRUE(contains(runbook, "\n### " + line.substr(line.rfind(' ') + 1) + '\n')) << line;
  }
  EXPECT_THAT(lines_of(runbook, "### "), AllOf(SizeIs(alerts.size()), Not(IsEmpty())));
}

}  // namespace
}  // namespace loopserve::testing
