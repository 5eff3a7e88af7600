// The three kinds of panel, built with Grafana's SDK.

import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as heatmap from "@grafana/grafana-foundation-sdk/heatmap";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as stat from "@grafana/grafana-foundation-sdk/stat";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";

export const datasource = { type: "prometheus", uid: "${datasource}" };

export type Panel = timeseries.PanelBuilder | stat.PanelBuilder | heatmap.PanelBuilder;

export interface Content {
  title: string;
  description: string;
  unit: string;
  /** PromQL by legend. */
  queries: Record<string, string>;
}

function targets(content: Content): prometheus.DataqueryBuilder[] {
  return Object.entries(content.queries).map(([legend, expression], index) =>
    new prometheus.DataqueryBuilder()
      .refId(String.fromCharCode("A".charCodeAt(0) + index))
      .datasource(datasource)
      .expr(expression)
      .legendFormat(legend),
  );
}

function describe<Kind extends Panel>(panel: Kind, content: Content): Kind {
  panel.title(content.title).description(content.description).datasource(datasource);
  panel.unit(content.unit).span(8).height(8);
  return panel;
}

/** One current figure, which turns red at `badFrom`. */
export function figure(content: Content, badFrom?: number): stat.PanelBuilder {
  const steps: dashboard.Threshold[] = [{ value: null, color: "green" }];
  if (badFrom !== undefined) steps.push({ value: badFrom, color: "red" });
  return describe(new stat.PanelBuilder(), content)
    .span(4)
    .height(4)
    .targets(targets(content).map((target) => target.instant()))
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]))
    .graphMode(common.BigValueGraphMode.None)
    .thresholds(
      new dashboard.ThresholdsConfigBuilder().mode(dashboard.ThresholdsMode.Absolute).steps(steps),
    );
}

export function lines(content: Content): timeseries.PanelBuilder {
  return describe(new timeseries.PanelBuilder(), content)
    .targets(targets(content).map((target) => target.range()))
    .min(0)
    .showPoints(common.VisibilityMode.Never)
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    )
    .tooltip(
      new common.VizTooltipOptionsBuilder()
        .mode(common.TooltipDisplayMode.Multi)
        .sort(common.SortOrder.Descending),
    );
}

/** For series that add up to something. */
export function stack(content: Content): timeseries.PanelBuilder {
  return lines(content)
    .fillOpacity(40)
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
}

/** A histogram over time. The unit is that of the buckets' bounds. */
export function buckets(content: Content): heatmap.PanelBuilder {
  return describe(new heatmap.PanelBuilder(), content)
    .targets(
      targets(content).map((target) => target.range().format(prometheus.PromQueryFormat.Heatmap)),
    )
    .unit("short")
    .maxDataPoints(120)
    .calculate(false)
    .yAxis(new heatmap.YAxisConfigBuilder().unit(content.unit));
}
