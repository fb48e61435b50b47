"""Axes: where a value lands on the page, and which values get a tick."""

import math
from dataclasses import dataclass
from itertools import count

_TICKS = 6
# Keeps the arithmetic on an axis finite, whatever a diverging run or an imported curve holds.
_LARGEST = 1e300


@dataclass(frozen=True)
class Axis:
    """Maps the values `low` to `high` onto the pixels `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    logarithmic: bool = False

    def pixel(self, value: float) -> float:
        low, high = self._stretch(self.low), self._stretch(self.high)
        share = (self._stretch(min(max(value, self.low), self.high)) - low) / (high - low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self) -> list[float]:
        if not self.logarithmic:
            step = _round_step(self.high - self.low)
            first, last = math.ceil(self.low / step - 1e-6), math.floor(self.high / step + 1e-6)
            return [index * step for index in range(first, last + 1)]
        first, last = math.ceil(math.log10(self.low)), math.floor(math.log10(self.high))
        stride = max(1, math.ceil((last - first) / _TICKS))
        return [10.0**power for power in range(first, last + 1, stride)]

    def _stretch(self, value: float) -> float:
        return math.log10(value) if self.logarithmic else value


def iteration_axis(last: int, start: float, end: float) -> Axis:
    """Logarithmic for long runs, whose loss mostly falls at the start. Then 0 sits left of 1."""
    if last > 200:
        return Axis(0.5, min(last, _LARGEST), start, end, logarithmic=True)
    return Axis(0, max(last, _TICKS - 2), start, end)


def loss_axis(losses: list[float], start: float, end: float) -> Axis:
    """Ends on round values. Logarithmic when the losses span orders of magnitude."""
    low, high = (min(max(loss, 0), _LARGEST) for loss in (min(losses), max(losses)))
    if low > 1 / _LARGEST and high > 100 * low:
        powers = math.floor(math.log10(low)), math.ceil(math.log10(high))
        return Axis(10.0 ** powers[0], 10.0 ** powers[1], start, end, logarithmic=True)
    return round_axis(low, max(high, low * 1.001 + 1e-6), start, end)


def round_axis(low: float, high: float, start: float, end: float, exact: bool = False) -> Axis:
    """Ends on round values, unless it is `exact`. A single value gets room on both sides."""
    low, high = (min(max(value, -_LARGEST), _LARGEST) for value in (low, high))
    if not high - low > max(1e-9 * abs(high), 1 / _LARGEST):
        room = max(abs(high) / 10, 0.1)
        low, high = low - room * bool(low), high + room
    if exact:
        return Axis(low, high, start, end)
    step = _round_step(high - low)
    return Axis(math.floor(low / step) * step, math.ceil(high / step) * step, start, end)


def _round_step(span: float) -> float:
    """The smallest of 1, 2, 5, 10, 20... times a power of ten that gives few enough ticks."""
    powers = count(math.floor(math.log10(span / _TICKS)))
    steps = (digit * 10.0**power for power in powers for digit in (1, 2, 5))
    return next(step for step in steps if step * _TICKS >= span)
