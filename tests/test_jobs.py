import threading
import time

import pytest

from motion_avatar_addon.core.errors import CancelledError, MotionAvatarError
from motion_avatar_addon.runtime.jobs import Job


def test_a_job_runs_off_the_main_thread_and_reports_nested_progress():
    def work(progress):
        progress.part(0.5, 1).part(0, 0.5)(0.5, "Half")
        return threading.current_thread()

    job = Job(work)
    assert job.result() is not threading.main_thread()
    assert (job.fraction, job.label) == (0.625, "Half")


def test_a_cancelled_job_stops_and_the_next_gets_its_own_result():
    def endless(progress):
        while True:
            progress(0, "Working")
            time.sleep(0.001)

    first = Job(endless)
    first.cancel()
    assert Job(lambda _: "second").result() == "second"
    with pytest.raises(CancelledError):
        first.result()


def test_a_refusal_reaches_the_caller():
    def refuse(_):
        raise MotionAvatarError("No.")

    with pytest.raises(MotionAvatarError, match="No"):
        Job(refuse).result()


def test_running_out_of_memory_names_the_remedy():
    def exhaust(_):
        raise RuntimeError("CUDA out of memory. Tried to allocate 20.00 MiB")

    with pytest.raises(MotionAvatarError, match="out of memory: close other programs"):
        Job(exhaust).result()


def test_a_short_soak_leaves_no_threads_and_no_data_behind(scene):
    from benchmarks import soak

    first, last = soak.soak(2 * len(soak.KINDS))[len(soak.KINDS) - 1 :: len(soak.KINDS)]
    assert (last.threads, last.blocks) == (first.threads, first.blocks)
    assert last.megabytes < first.megabytes + 200
