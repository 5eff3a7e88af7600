from bench.workload import Workload
from bench.workloads import cpu, hung_mount, instruments, shared_file, slow_storage

ALL: list[Workload] = [
    cpu.Small(),
    cpu.Site(),
    cpu.Logged(),
    cpu.Revalidate(),
    cpu.Pipelined(),
    cpu.Large(),
    instruments.Idle(),
    instruments.Phases(),
    slow_storage.SlowStorage(),
    shared_file.SharedFile(),
    hung_mount.HungMount(),
]
