// PromQL for the replicas that the dashboard's variables select.

export function series(name: string, filter = ""): string {
  const matchers = ['job=~"$job"', 'instance=~"$instance"', filter].filter(Boolean);
  return `${name}{${matchers.join(", ")}}`;
}

export function rate(counter: string, filter = ""): string {
  return `rate(${series(counter, filter)}[$__rate_interval])`;
}

export function sum(vector: string, by = ""): string {
  return by ? `sum by (${by}) (${vector})` : `sum(${vector})`;
}

/** Buckets are added before the quantile is taken: quantiles of replicas cannot be combined. */
export function quantile(rank: number, histogram: string, by = "", filter = ""): string {
  const buckets = sum(rate(`${histogram}_bucket`, filter), by ? `${by}, le` : "le");
  return `histogram_quantile(${rank}, ${buckets})`;
}
