"""Threads, forks, and the plans that calls share."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import argreduce as ar
import numpy as np
import pytest
from libraries import assert_same

# Large enough to be shared among threads.
LARGE = np.ones(1 << 20)


def lets_another_thread_run(call):
    """Whether `call` gives up the GIL, when the interpreter itself never takes it away."""
    gate, ran = threading.Lock(), []
    call()
    gate.acquire()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    try:
        other.start()
        gate.release()
        return any((call(), ran)[1] for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_only_long_work_releases_the_gil():
    assert lets_another_thread_run(lambda: ar.argmax(LARGE))
    assert not lets_another_thread_run(lambda: ar.argmax(LARGE[:100]))


def test_threads_make_the_same_call_at_once(library):
    rows = [np.random.default_rng(seed).permutation(20_000).astype(np.float32) for seed in range(4)]

    def best(row):
        x = library.put(row)
        return [library.get(ar.topk(x, 20)[1]) for _ in range(5)]

    with ThreadPoolExecutor(4) as pool:
        for row, found in zip(rows, pool.map(best, rows), strict=True):
            assert_same(np.array(found), [np.argsort(-row)[:20]] * 5)


def sum_large():
    return float(ar.sum(LARGE, fast=True))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_wait_for_its_parents_threads():
    assert sum_large() == LARGE.size
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(sum_large).get(timeout=60) == LARGE.size


def test_the_cache_keeps_at_most_128_plans():
    x = np.arange(300)
    assert [int(ar.argmax(x[:length])) for length in range(1, 301)] == list(range(300))
    assert ar._native.cached_plans()[0] == 128
