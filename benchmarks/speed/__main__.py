"""Times cutline beside its peers and prints Markdown: python -m benchmarks.speed [MODULE ...]"""

import sys

from benchmarks.harness import Job, modules, print_header, print_row, seconds


def spelled(time: float) -> str:
    return f"{time * 1000:.3g} ms" if time < 1 else f"{time:.3g} s"


def report(job: Job) -> None:
    ours = seconds(job.ours)
    peers = {name: seconds(work) * job.scaled.get(name, 1) for name, work in job.peers.items()}
    ranked = sorted(peers, key=peers.__getitem__)
    goals = [(peers[name] / ours, target, f" on {name}") for name, target in job.targets.items()]
    goals = [(peers[name] / ours, job.target, "") for name in ranked[:1]] + goals
    print_row(
        job.name,
        spelled(ours),
        ", ".join(f"{name} {spelled(peers[name])}{' (scaled)' * (name in job.scaled)}" for name in ranked),
        ", ".join(f"{ratio:.3g}x{on}" for ratio, _, on in goals),
        ", ".join(
            f"{target:.2g}x {'met' if ratio >= target else '**missed**'}" for ratio, target, _ in goals
        ),
    )


if __name__ == "__main__":
    for module in modules("benchmarks.speed", sys.argv[1:]):
        print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')}")
        print_header("Job", "cutline", "Peers", "Ratio", "Target")
        for job in module.jobs():
            report(job)
