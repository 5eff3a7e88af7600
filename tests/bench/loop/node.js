// The workloads of workload.hpp, for Node. It has no empty pool job, so "pool" uses the nearest
// thing: access("/"), which adds one quick system call to each.
'use strict';
const fs = require('fs');

const [workload, countText = '1000000'] = process.argv.slice(2);
const count = Number(countText);
let toStart = count;
let ran = 0;

function inChains(atATime, start) {
  const next = () => { if (toStart-- > 0) start(done); };
  const done = () => { ++ran; next(); };
  for (let i = 0; i < atATime; ++i) next();
}

const workloads = {
  immediates: () => inChains(1000, setImmediate),
  turns: () => inChains(1, setImmediate),
  timers() {
    const done = () => { ++ran; };
    for (let i = 0; i < count; ++i) setTimeout(done, 1 + (i % 10));
  },
  pool: () => inChains(64, (done) => fs.access('/', done)),
};

if (!Object.hasOwn(workloads, workload) || !(count > 0)) {
  console.error('usage: node node.js immediates|turns|timers|pool [COUNT]');
  process.exit(2);
}

const cpuBegan = process.cpuUsage();
const began = performance.now();
process.once('beforeExit', () => {
  const seconds = (performance.now() - began) / 1e3;
  const cpu = process.cpuUsage(cpuBegan);
  if (ran !== count) throw new Error(`${ran} callbacks ran, not ${count}`);
  console.log(JSON.stringify({
    runtime: 'node', workload, count, seconds, cpu_seconds: (cpu.user + cpu.system) / 1e6,
  }));
});
workloads[workload]();
