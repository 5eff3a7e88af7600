// Runs the scenario named on the command line and prints what happened, in order.
// node_order_test.cpp has the same scenarios for our loop. All start inside an I/O callback, since
// from the main script Node does not guarantee the order of a timeout and an immediate.
'use strict';
const { EventEmitter } = require('events');
const fs = require('fs');
const { MessageChannel } = require('worker_threads');

const trace = [];
const note = (text) => () => trace.push(text);
const spin = (ms) => { for (const end = performance.now() + ms; performance.now() < end;); };

const scenarios = {
  tick_then_immediate_then_timeout() {
    setTimeout(note('timeout'), 0);
    setImmediate(note('immediate'));
    process.nextTick(note('tick'));
    trace.push('callback');
  },
  ticks_run_between_timers() {
    for (const id of ['a', 'b']) {
      setTimeout(() => { trace.push(id); process.nextTick(note(`tick-${id}`)); }, 1);
    }
    spin(3);
  },
  ticks_run_between_immediates() {
    for (const id of ['a', 'b']) {
      setImmediate(() => { trace.push(id); process.nextTick(note(`tick-${id}`)); });
    }
  },
  nested_ticks_run_before_the_loop_moves_on() {
    setImmediate(note('immediate'));
    process.nextTick(() => { trace.push('a'); process.nextTick(note('nested')); });
    process.nextTick(note('b'));
  },
  an_immediate_set_in_check_waits_behind_due_timers() {
    setImmediate(() => {
      setImmediate(note('next-turn'));
      setTimeout(note('timeout'), 1);
      spin(3);
    });
    setImmediate(note('sibling'));
  },
  a_timer_set_in_timers_waits_behind_immediates() {
    setTimeout(() => {
      setTimeout(note('timeout'), 50);
      setImmediate(note('immediate'));
      trace.push('outer');
    }, 1);
  },
  clearing_a_sibling_in_the_batch_stops_it() {
    let immediate, timeout;
    setImmediate(() => { trace.push('immediate'); clearImmediate(immediate); });
    immediate = setImmediate(note('cleared-immediate'));
    setTimeout(() => { trace.push('timeout'); clearTimeout(timeout); }, 1);
    timeout = setTimeout(note('cleared-timeout'), 1);
    spin(3);
  },
  an_interval_runs_until_it_clears_itself() {
    let beats = 0;
    const interval = setInterval(() => {
      trace.push(`beat-${++beats}`);
      process.nextTick(note('tick'));
      if (beats === 3) clearInterval(interval);
    }, 1);
  },
  a_close_comes_after_check_and_before_timers() {
    const { port1 } = new MessageChannel();
    port1.on('close', note('close'));
    setTimeout(note('timeout'), 1);
    port1.close();
    setImmediate(note('immediate'));
    spin(3);
    trace.push('callback');
  },
  emit_is_synchronous_and_uses_the_listeners_it_began_with() {
    const emitter = new EventEmitter();
    const removed = note('removed');
    emitter.once('close', () => {
      trace.push('once');
      emitter.off('close', removed);
      emitter.on('close', note('added'));
    });
    emitter.on('close', removed);
    process.nextTick(note('tick'));
    emitter.emit('close');
    trace.push('between');
    emitter.emit('close');
  },
  unreferenced_work_keeps_nothing_alive() {
    setTimeout(note('abandoned'), 60000).unref();
    setInterval(note('abandoned'), 60000).unref();
    setTimeout(note('carried'), 5).unref();
    setTimeout(note('referenced-again'), 5).unref().ref();
  },
};

process.on('exit', () => fs.writeSync(1, trace.join(' ')));
fs.stat('/', scenarios[process.argv[2]]);
