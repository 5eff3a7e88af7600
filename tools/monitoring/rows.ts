// What the dashboard shows, in the order in which an operator asks.

import { buckets, figure, lines, Panel, stack } from "./panels";
import { quantile, rate, series, sum } from "./queries";

const requests = "loopserve_http_requests_total";
const firstByte = "loopserve_http_time_to_first_byte_seconds";
const lag = "loopserve_loop_lag_seconds";
const phases = "loopserve_loop_phase_duration_seconds";
const capacity = "connections|descriptors|memory|overload";
const hits = sum(rate("loopserve_cache_hits_total"));

/** The ten highest, so that a panel stays readable with many replicas. */
function worst(vector: string): Record<string, string> {
  return { "{{instance}}": `topk(10, ${vector})` };
}

function quantiles(histogram: string): Record<string, string> {
  return {
    p50: quantile(0.5, histogram),
    p99: quantile(0.99, histogram),
    "p99.9": quantile(0.999, histogram),
  };
}

const health = [
  figure({
    title: "Replicas up",
    description: "Replicas that answered their latest scrape.",
    unit: "short",
    queries: { up: sum(series("up")) },
  }),
  figure({
    title: "Requests",
    description: "Requests that end each second, on all replicas.",
    unit: "reqps",
    queries: { requests: sum(rate(requests)) },
  }),
  figure(
    {
      title: "Errors",
      description: "The share of responses with a 5xx status.",
      unit: "percentunit",
      queries: { errors: `${sum(rate(requests, 'code=~"5.."'))} / (${sum(rate(requests))} > 0)` },
    },
    0.01,
  ),
  figure(
    {
      title: "First byte, p99",
      description: "From reading a request to first writing its response.",
      unit: "s",
      queries: { p99: quantile(0.99, firstByte) },
    },
    0.25,
  ),
  figure(
    {
      title: "Loop lag, p99",
      description: "How long an event waits, on the replica where that is longest.",
      unit: "s",
      queries: { p99: `max(${quantile(0.99, lag, "job, instance")})` },
    },
    0.1,
  ),
  figure(
    {
      title: "Stalled now",
      description: "The longest stall in progress on any replica.",
      unit: "s",
      queries: { stall: `max(${series("loopserve_loop_current_stall_seconds")})` },
    },
    0.025,
  ),
  stack({
    title: "Requests by status",
    description: "A 503 means that storage was too slow, or that a limit was reached.",
    unit: "reqps",
    queries: { "{{code}}": sum(rate(requests), "code") },
  }),
  lines({
    title: "Time to first byte",
    description: "The server's share of latency; a slow client does not raise it.",
    unit: "s",
    queries: quantiles(firstByte),
  }),
  stack({
    title: "Doctor's findings",
    description: "Replicas with each finding; `loopserve doctor` gives the evidence and the mend.",
    unit: "short",
    queries: { "{{kind}}": sum(series("loopserve_doctor_findings"), "kind") },
  }),
  lines({
    title: "Turned away at a limit",
    description: "Requests refused and responses cut; `loopserve doctor` names the setting.",
    unit: "reqps",
    queries: {
      "refused: {{limit}}": sum(
        rate("loopserve_limit_reached_total", `port="main", limit=~"${capacity}"`),
        "limit",
      ),
      "refused by storage: {{kind}}": sum(
        rate("loopserve_storage_errors_total", `kind=~"${capacity}"`),
        "kind",
      ),
      "cut short: {{limit}}": sum(
        rate("loopserve_evicted_connections_total", 'port="main", state="busy"'),
        "limit",
      ),
    },
  }).span(24),
];

const loop = [
  stack({
    title: "Phase shares",
    description: "Where wall time goes, averaged over replicas; idle is the headroom.",
    unit: "percentunit",
    queries: { "{{phase}}": `avg by (phase) (${rate(`${phases}_sum`)})` },
  }).max(1),
  lines({
    title: "Phase duration, p99",
    description: "How long each working phase takes in one turn.",
    unit: "s",
    queries: { "{{phase}}": quantile(0.99, phases, "phase", 'phase!="idle"') },
  }),
  buckets({
    title: "Loop lag",
    description: "How long an event arriving at a random instant waits for the loop.",
    unit: "s",
    queries: { "{{le}}": sum(rate(`${lag}_bucket`), "le") },
  }),
  lines({
    title: "Queue depth, p99",
    description: "Callbacks or events waiting as each phase starts.",
    unit: "short",
    queries: { "{{queue}}": quantile(0.99, "loopserve_loop_queue_depth", "queue") },
  }),
  stack({
    title: "Stalls by cause",
    description: "Stalls a minute: computing, blocked in the kernel, or starved of CPU.",
    unit: "cpm",
    queries: { "{{cause}}": `60 * ${sum(rate("loopserve_loop_stalls_total"), "cause")}` },
  }),
  lines({
    title: "Busiest loops",
    description: "The share of time not idle; near 100%, add replicas.",
    unit: "percentunit",
    queries: worst(sum(rate(`${phases}_sum`, 'phase!="idle"'), "job, instance")),
  }),
  stack({
    title: "Time by handler",
    description: "The share of wall time in each named callback, averaged over replicas.",
    unit: "percentunit",
    queries: {
      "{{handler}}": `${sum(rate("loopserve_loop_handler_seconds_total"), "handler")} / scalar(count(${series("loopserve_build_info")}))`,
    },
  }).span(24),
];

const storage = [
  lines({
    title: "Pool wait, p99",
    description: "How long a storage call waits for a thread.",
    unit: "s",
    queries: { "{{mount}}": quantile(0.99, "loopserve_pool_wait_seconds", "mount") },
  }),
  lines({
    title: "Time by operation, p99",
    description: "How long storage takes to answer, once a thread asks.",
    unit: "s",
    queries: {
      "{{op}} on {{mount}}": quantile(0.99, "loopserve_pool_job_duration_seconds", "op, mount"),
    },
  }),
  lines({
    title: "Stuck threads",
    description: "Threads inside one storage call for longer than the disk timeout.",
    unit: "short",
    queries: { "{{mount}}": sum(series("loopserve_pool_stuck_threads"), "mount") },
  }),
  lines({
    title: "Pool load",
    description: "Storage calls running and waiting, on all replicas.",
    unit: "short",
    queries: {
      "running on {{mount}}": sum(series("loopserve_pool_busy_threads"), "mount"),
      "waiting for {{mount}}": sum(series("loopserve_pool_queue_depth"), "mount"),
    },
  }).span(12),
  lines({
    title: "Storage failures",
    description: "Requests that storage failed, and those answered from an unconfirmed copy.",
    unit: "reqps",
    queries: {
      "{{kind}}": sum(rate("loopserve_storage_errors_total"), "kind"),
      "stale copy": sum(rate("loopserve_cache_stale_responses_total")),
    },
  }).span(12),
  lines({
    title: "Cache hit ratio",
    description: "The share of lookups answered from memory.",
    unit: "percentunit",
    queries: { hits: `${hits} / (${hits} + ${sum(rate("loopserve_cache_misses_total"))})` },
  }).max(1),
  lines({
    title: "Cache fill",
    description: "Memory used against the cache's size, on the fullest replicas.",
    unit: "percentunit",
    queries: worst(
      `${series("loopserve_cache_size_bytes")} / (${series("loopserve_cache_capacity_bytes")} > 0)`,
    ),
  }),
  lines({
    title: "Cache churn",
    description: "Refetches are files read again soon after eviction: the cache is too small.",
    unit: "ops",
    queries: {
      evictions: sum(rate("loopserve_cache_evictions_total")),
      refetches: sum(rate("loopserve_cache_refetches_total")),
    },
  }),
];

const process = [
  lines({
    title: "CPU",
    description: "The share of one core used by all threads, on the busiest replicas.",
    unit: "percentunit",
    queries: worst(rate("process_cpu_seconds_total")),
  }),
  lines({
    title: "CPU throttling",
    description: "The share of time for which the CPU limit held a replica back.",
    unit: "percentunit",
    queries: worst(rate("loopserve_loop_cpu_throttled_seconds_total")),
  }),
  lines({
    title: "Memory",
    description: "Resident memory, the cache included, on the largest replicas.",
    unit: "bytes",
    queries: worst(series("process_resident_memory_bytes")),
  }),
  lines({
    title: "Descriptors",
    description: "Open descriptors against their limit, on the fullest replicas.",
    unit: "percentunit",
    queries: worst(`${series("process_open_fds")} / ${series("process_max_fds")}`),
  }),
  lines({
    title: "Connections",
    description: "Open connections, and responses in progress, on all replicas.",
    unit: "short",
    queries: {
      open: sum(series("loopserve_http_connections")),
      transferring: sum(series("loopserve_http_active_transfers")),
      "waiting for the client": sum(series("loopserve_http_blocked_transfers")),
    },
  }),
  lines({
    title: "Bytes sent",
    description: "Responses written, heads included, on all replicas.",
    unit: "Bps",
    queries: { sent: sum(rate("loopserve_http_sent_bytes_total")) },
  }),
];

export const rows: Record<string, Panel[]> = {
  "Is it healthy?": health,
  "Where does the loop's time go?": loop,
  "Is it storage?": storage,
  "The process": process,
};
