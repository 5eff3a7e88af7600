#include "tests/deploy/tools.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

flat_json compose_config(const std::vector<std::string>& flags = {}) {
  std::vector<std::string> command{"docker-compose", "-f", in_source("deploy/compose.yaml")};
  command.insert(command.end(), flags.begin(), flags.end());
  command.insert(command.end(), {"config", "--format", "json"});
  return parse_json(run_tool(command));
}

/// The objects of a kustomization by kind, built from a copy of deploy/ alone.
flat_json kustomize(const std::string& folder) {
  const temp_dir copy;
  std::filesystem::copy(in_source("deploy"), copy.path(), std::filesystem::copy_options::recursive);
  const std::string objects = run_tool({"kustomize", "build", copy / "kubernetes" / folder});
  return parse_json(
      run_tool({"yq", "-s", "map({(.kind): .}) | add", copy.write("built.yaml", objects)}));
}

std::string pod(const std::string& path) { return "Deployment.spec.template.spec." + path; }
std::string app(const std::string& path) { return pod("containers.0." + path); }

TEST(compose, publishes_ports_on_loopback_only) {
  const flat_json stack = compose_config({"--profile", "traffic"});
  int published = 0;
  for (const auto& [path, port] : stack) {
    if (!path.ends_with(".published")) continue;
    ++published;
    EXPECT_EQ(stack.at(path.substr(0, path.rfind('.')) + ".host_ip"), "127.0.0.1") << port;
  }
  EXPECT_EQ(published, 4);
}

TEST(compose, pins_its_images_and_mounts_files_that_exist) {
  const flat_json stack = compose_config({"--profile", "traffic"});
  EXPECT_THAT(values_ending_in(stack, ".image"),
              AllOf(SizeIs(3), Each(::testing::MatchesRegex(".*:v?[0-9]+\\.[0-9]+\\.[0-9]+"))));
  for (const std::string& source : values_ending_in(stack, ".source")) {
    EXPECT_TRUE(source == "prometheus" || std::filesystem::exists(source)) << source;
  }
}

TEST(compose, gives_grafana_no_account_and_makes_traffic_only_on_request) {
  const flat_json stack = compose_config();
  const std::string settings = "services.grafana.environment.";
  EXPECT_EQ(stack.at(settings + "GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"), "true");
  EXPECT_EQ(stack.at(settings + "GF_AUTH_ANONYMOUS_ORG_ROLE"), "Viewer");
  EXPECT_FALSE(stack.contains("services.traffic.image"));
}

TEST(kubernetes, keeps_the_admin_port_out_of_the_service) {
  const flat_json base = kustomize("base");
  EXPECT_THAT(values_ending_in(base, ".targetPort"), ElementsAre("http"));
  EXPECT_THAT(values_ending_in(base, ".httpGet.port"), ElementsAre("admin"));
}

TEST(kubernetes, meets_the_restricted_profile) {
  const flat_json base = kustomize("base");
  EXPECT_EQ(base.at(pod("securityContext.runAsNonRoot")), "true");
  EXPECT_EQ(base.at(pod("securityContext.seccompProfile.type")), "RuntimeDefault");
  EXPECT_EQ(base.at(app("securityContext.allowPrivilegeEscalation")), "false");
  EXPECT_EQ(base.at(app("securityContext.capabilities.drop.0")), "ALL");
}

TEST(kubernetes, sets_and_probes_what_the_daemon_has_and_waits_for_its_drain) {
  const flat_json base = kustomize("base");
  std::vector<std::string> variables;
  std::map<std::string, std::string> settings;
  for (int i = 0; base.contains(app("env." + std::to_string(i) + ".name")); ++i) {
    const std::string entry = app("env." + std::to_string(i));
    settings[base.at(entry + ".name")] = base.at(entry + ".value");
    variables.push_back(base.at(entry + ".name") + '=' + base.at(entry + ".value"));
  }
  daemon_process replica(
      {.arguments = {in_source("deploy/example/dist")}, .environment = variables});
  EXPECT_EQ(replica.get("/").status, 200);
  EXPECT_EQ(replica.admin_get(base.at(app("readinessProbe.httpGet.path"))).status, 200);
  EXPECT_EQ(replica.admin_get(base.at(app("livenessProbe.httpGet.path"))).status, 200);

  const int delay = std::stoi(settings.at("LOOPSERVE_SHUTDOWN_DELAY"));
  EXPECT_GT(delay, std::stoi(base.at(app("readinessProbe.periodSeconds"))) *
                       std::stoi(base.at(app("readinessProbe.failureThreshold"))));
  EXPECT_GT(std::stoi(base.at(pod("terminationGracePeriodSeconds"))),
            delay + std::stoi(settings.at("LOOPSERVE_SHUTDOWN_GRACE")));
}

TEST(kubernetes, options_fit_the_base) {
  const flat_json all = kustomize("example");
  EXPECT_FALSE(all.contains("Deployment.spec.replicas"));
  EXPECT_EQ(all.at("HorizontalPodAutoscaler.spec.scaleTargetRef.name"),
            all.at("Deployment.metadata.name"));
  EXPECT_EQ(all.at("Ingress.spec.rules.0.http.paths.0.backend.service.name"),
            all.at("Service.metadata.name"));
  const std::string label = "app.kubernetes.io/name";
  for (const std::string selector :
       {"PodMonitor.spec.selector.matchLabels.", "Service.spec.selector.",
        "PodDisruptionBudget.spec.selector.matchLabels."}) {
    EXPECT_EQ(all.at(selector + label),
              all.at("Deployment.spec.template.metadata.labels." + label));
  }
  EXPECT_EQ(all.at("PodMonitor.spec.podMetricsEndpoints.0.port"), all.at(app("ports.1.name")));
}

TEST(kubernetes, carries_the_same_rules_and_dashboard_as_compose) {
  const flat_json all = kustomize("example");
  const flat_json rules =
      parse_json(run_tool({"yq", ".", in_source("deploy/prometheus/rules.yaml")}));
  ASSERT_THAT(rules, Not(IsEmpty()));
  for (const auto& [path, value] : rules) EXPECT_EQ(all.at("PrometheusRule.spec." + path), value);
  EXPECT_EQ(all.at("PrometheusRule.metadata.labels.release"), "kube-prometheus-stack");
  EXPECT_EQ(all.at("ConfigMap.metadata.labels.grafana_dashboard"), "1");
  EXPECT_TRUE(all.at("ConfigMap.data.loopserve.json") ==
              read_file(in_source("deploy/grafana/dashboards/loopserve.json")));
}

}  // namespace
}  // namespace loopserve::testing
