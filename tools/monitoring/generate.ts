// Writes the generated files of deploy/. With --check, fails if one is out of date instead.

import { readFileSync, writeFileSync } from "node:fs";

import { dashboard } from "./dashboard";

// npm runs scripts in the package's folder.
const deploy = "../../deploy";

/** kustomize cannot embed a file in a custom resource, so the operator's copy is made here. */
function prometheusRule(): string {
  const rules = readFileSync(`${deploy}/prometheus/rules.yaml`, "utf8");
  return `# Generated from deploy/prometheus/rules.yaml by ./dev generate.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: loopserve
spec:
${rules.replace(/^(?=.)/gm, "  ")}`;
}

const files = {
  "grafana/dashboards/loopserve.json": JSON.stringify(dashboard(), null, 2) + "\n",
  "kubernetes/components/monitoring/prometheus-rule.yaml": prometheusRule(),
};

for (const [name, text] of Object.entries(files)) {
  if (!process.argv.includes("--check")) {
    writeFileSync(`${deploy}/${name}`, text);
  } else if (readFileSync(`${deploy}/${name}`, "utf8") !== text) {
    console.error(`deploy/${name} differs from its source; run ./dev generate`);
    process.exitCode = 1;
  }
}
