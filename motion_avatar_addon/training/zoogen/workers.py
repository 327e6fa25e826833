"""Running jobs on this machine's cores or on a Ray cluster."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from ...core.errors import MotionAvatarError

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")


def run_locally(
    work: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job], workers: int | None
) -> Iterator[Result]:
    """`work(shared, job)` for each job, in order. One worker means this process; None means every core."""
    workers = min(workers or os.cpu_count() or 1, len(jobs))
    if workers <= 1:
        yield from (work(shared, job) for job in jobs)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent)
    try:
        yield from pool.map(work, [shared] * len(jobs), jobs)
    except BrokenProcessPool as error:
        raise MotionAvatarError("A worker was killed: run it again to resume, with fewer workers.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def run_on_ray(
    work: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job], address: str
) -> Iterator[Result]:
    """As `run_locally`. Results come back here, so the nodes need this package but no shared disk."""
    try:
        import ray
    except ImportError as error:
        raise MotionAvatarError("Ray is not installed: pip install 'motion-avatar[ray]'.") from error
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise MotionAvatarError(f"Cannot join a Ray cluster at {address}: {error}") from error
    try:
        remote, stored = ray.remote(work), ray.put(shared)
        pending = [remote.remote(stored, job) for job in jobs][::-1]
        while pending:
            yield ray.get(pending.pop())
    finally:
        ray.shutdown()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever once the run has been killed."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
