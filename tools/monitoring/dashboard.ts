// The dashboard's frame and variables.

import * as grafana from "@grafana/grafana-foundation-sdk/dashboard";

import { datasource } from "./panels";
import { rows } from "./rows";

function labelVariable(label: string, source: string): grafana.QueryVariableBuilder {
  return new grafana.QueryVariableBuilder(label)
    .datasource(datasource)
    .query(`label_values(${source}, ${label})`)
    .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
    .sort(grafana.VariableSort.AlphabeticalAsc)
    .multi(true)
    .includeAll(true)
    .current({ text: "All", value: "$__all" });
}

export function dashboard(): grafana.Dashboard {
  const builder = new grafana.DashboardBuilder("loopserve")
    .uid("loopserve")
    .description("Generated from tools/monitoring by ./dev generate.")
    .tags(["loopserve"])
    .time({ from: "now-30m", to: "now" })
    .refresh("10s")
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .withVariable(
      new grafana.DatasourceVariableBuilder("datasource").label("data source").type("prometheus"),
    )
    // "All" must list the jobs: a wildcard would take in other programs' `up` and `process_*`.
    .withVariable(labelVariable("job", "loopserve_build_info"))
    // Here a wildcard keeps the queries short, however many replicas there have been.
    .withVariable(labelVariable("instance", 'loopserve_build_info{job=~"$job"}').allValue(".+"));

  let id = 0;
  for (const [title, panels] of Object.entries(rows)) {
    builder.withRow(new grafana.RowBuilder(title).id(++id));
    for (const panel of panels) builder.withPanel(panel.id(++id));
  }
  return builder.build();
}
