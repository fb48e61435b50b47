import math
import threading

import numpy as np

from logitd.core.curve import MAX_POINTS, Curve


def test_a_long_run_stays_bounded_and_keeps_its_ends():
    curve = Curve()
    for iteration in range(100_001):
        curve.append(iteration, 1 / (1 + iteration))
    iterations = [point.iteration for point in curve.snapshot().items]
    assert MAX_POINTS // 2 <= len(iterations) <= MAX_POINTS
    assert (iterations[0], iterations[-1]) == (0, 100_000)
    assert len(set(np.diff(iterations[:-1]))) == 1


def test_nothing_that_is_not_finite_is_kept():
    curve = Curve()
    curve.append(0, 0.7, gradient_norm=math.inf, batch_loss=math.nan, validation_loss=0.8)
    curve.append(1, math.inf)
    [point] = curve.snapshot().items
    assert (point.gradient_norm, point.batch_loss, point.validation_loss) == (None, None, 0.8)


def test_a_second_point_of_an_iteration_replaces_the_first():
    curve = Curve()
    for iteration, loss in [(0, 0.7), (1, 0.6), (1, 0.5)]:
        curve.append(iteration, loss)
    assert [point.loss for point in curve.snapshot().items] == [0.7, 0.5]


def test_another_thread_always_sees_an_ordered_curve():
    curve = Curve(capacity=16)
    writer = threading.Thread(target=lambda: [curve.append(i, 1.0) for i in range(20_000)])
    writer.start()
    while writer.is_alive():
        iterations = [point.iteration for point in curve.snapshot().items]
        assert iterations == sorted(set(iterations))
        assert len(iterations) <= 16
    assert curve.snapshot().items[-1].iteration == 19_999
