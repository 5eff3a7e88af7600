// libuv has no immediates. A one-shot callback there is a handle that is started, and closed when
// it has run; "turns" instead leaves one idle handle running, which is libuv's cheapest turn.

#include <cstdint>
#include <vector>

#include <uv.h>

#include "workload.hpp"

namespace {

bench::tally& tally_of(const uv_loop_t* loop) { return *static_cast<bench::tally*>(loop->data); }

template <class Handle>
uv_handle_t* as_handle(Handle* handle) {
  return reinterpret_cast<uv_handle_t*>(handle);
}

void set_next_immediate(uv_loop_t* loop) {
  if (!tally_of(loop).start_another()) return;
  auto* handle = new uv_idle_t;
  uv_idle_init(loop, handle);
  uv_idle_start(handle, [](uv_idle_t* fired) {
    ++tally_of(fired->loop).ran;
    uv_close(as_handle(fired),
             [](uv_handle_t* closed) { delete reinterpret_cast<uv_idle_t*>(closed); });
    set_next_immediate(fired->loop);
  });
}

void run_immediates(uv_loop_t* loop) {
  for (long i = 0; i < bench::immediates_at_a_time; ++i) set_next_immediate(loop);
  uv_run(loop, UV_RUN_DEFAULT);
}

void run_turns(uv_loop_t* loop) {
  uv_idle_t handle;
  uv_idle_init(loop, &handle);
  uv_idle_start(&handle, [](uv_idle_t* fired) {
    bench::tally& callbacks = tally_of(fired->loop);
    if (++callbacks.ran == callbacks.to_start) uv_close(as_handle(fired), nullptr);
  });
  uv_run(loop, UV_RUN_DEFAULT);
}

// In one array and never closed, which is the least that libuv can be asked to do.
void run_timers(uv_loop_t* loop) {
  std::vector<uv_timer_t> handles(static_cast<std::size_t>(tally_of(loop).to_start));
  long index = 0;
  for (uv_timer_t& handle : handles) {
    uv_timer_init(loop, &handle);
    uv_timer_start(
        &handle, [](uv_timer_t* fired) { ++tally_of(fired->loop).ran; },
        static_cast<std::uint64_t>(bench::timer_delay_ms(index++)), 0);
  }
  uv_run(loop, UV_RUN_DEFAULT);
}

void submit_next_job(uv_loop_t* loop) {
  if (!tally_of(loop).start_another()) return;
  uv_queue_work(
      loop, new uv_work_t, [](uv_work_t*) {},
      [](uv_work_t* request, int /*status*/) {
        ++tally_of(request->loop).ran;
        submit_next_job(request->loop);
        delete request;
      });
}

void run_jobs(uv_loop_t* loop) {
  for (long i = 0; i < bench::jobs_at_a_time; ++i) submit_next_job(loop);
  uv_run(loop, UV_RUN_DEFAULT);
}

}  // namespace

int main(int argc, char** argv) {
  uv_loop_t* loop = uv_default_loop();
  const auto on_loop = [loop](void (*workload)(uv_loop_t*)) {
    return [loop, workload](bench::tally& callbacks) {
      loop->data = &callbacks;
      workload(loop);
    };
  };
  const bench::workloads known{{"immediates", on_loop(run_immediates)},
                               {"turns", on_loop(run_turns)},
                               {"timers", on_loop(run_timers)},
                               {"pool", on_loop(run_jobs)}};
  return bench::run("libuv", known, argc, argv);
}
