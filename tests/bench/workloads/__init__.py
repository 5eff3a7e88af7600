from bench import loop
from bench.workload import Workload
from bench.workloads import (
    cpu,
    healthy,
    hung_mount,
    instruments,
    overhead,
    shared_file,
    site_features,
    slow_storage,
    tls,
)

ALL: list[Workload] = [
    cpu.Small(),
    cpu.Site(),
    cpu.Logged(),
    cpu.Revalidate(),
    cpu.Pipelined(),
    cpu.Large(),
    cpu.LargeNew(),
    site_features.Compressed(),
    site_features.Listing(),
    site_features.Dressed(),
    tls.Http2(),
    tls.Handshakes(),
    tls.LargeOverTls(),
    instruments.Idle(),
    instruments.Phases(),
    overhead.Instruments(),
    healthy.Healthy(),
    loop.Callbacks(),
    slow_storage.SlowStorage(),
    shared_file.SharedFile(),
    hung_mount.HungMount(),
]
