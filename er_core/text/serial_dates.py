"""Whether some numbers are a spreadsheet's serial numbers for dates, judged by real dates beside them."""

import numpy as np
import pandas as pd

EPOCH = np.datetime64("1899-12-30")
SERIAL = r"\s*-?[1-9]\d{0,4}(?:[.,]\d+)?\s*"
PLAUSIBLE = (2200, 73_051)
"""From 1906, since a lower number is more likely a year, to the end of 2099."""

_MARGIN = 366
_MOST = 0.9
_FEW = 0.25
_WEEKS, _NEAR_WEEKS = 500, 4
_UNLIKE = 0.2
"""How far two distributions of the same thing may lie apart, beyond what chance explains."""


def serial_days(dates: pd.Series) -> np.ndarray:
    """The serial number of each cell that starts with a real year-month-day, or NaN."""
    days = pd.to_datetime(dates.str.slice(0, 10), format="%Y-%m-%d", errors="coerce").to_numpy()
    return (days - EPOCH) / np.timedelta64(1, "D")


def serial_range(numbers: np.ndarray, days: np.ndarray, lined_up: bool) -> tuple[int, int] | None:
    """The span of these numbers that are dates, if they are. `days` are the real dates, as serial numbers.

    Postcodes can lie in the range of any dates. So the numbers must hit the very days more often than chance
    would, unless they are `lined_up` with the dates already and are spread as those are.
    """
    low, high = PLAUSIBLE
    if not len(numbers) or not len(days):
        return None
    if np.mean(numbers < low) < _FEW and (days[days > 2] < low).any():  # 1 January 1900 is a placeholder
        low = int(days.min()) - _MARGIN
    serials = np.floor(numbers[(low <= numbers) & (numbers < high)])
    if len(serials) <= _MOST * np.count_nonzero(numbers >= low):
        return None
    days = days[(low <= days) & (days < high)]
    if not len(days):
        return None
    return (low, high) if (lined_up and _spread_alike(serials, days)) or _coincide(serials, days) else None


def _spread_alike(serials: np.ndarray, days: np.ndarray) -> bool:
    """The ranges meet, and the Kolmogorov-Smirnov distance is small."""
    a, b = np.sort(serials), np.sort(days)
    if a[0] > b[-1] + _MARGIN or b[0] > a[-1] + _MARGIN:
        return False
    points = np.union1d(a, b)
    gaps = np.searchsorted(a, points, "right") / len(a) - np.searchsorted(b, points, "right") / len(b)
    return bool(np.abs(gaps).max() <= _UNLIKE + np.sqrt(1 / len(a) + 1 / len(b)))


def _coincide(serials: np.ndarray, days: np.ndarray) -> bool:
    """They share clearly more values than when shifted by any whole number of weeks, which keeps weekdays."""
    first = min(serials.min(), days.min())
    size = 1 << int(max(serials.max(), days.max()) - first + 14 * _WEEKS).bit_length()
    a, b = (np.sqrt(np.bincount((v - first).astype(np.int64), minlength=size)) for v in (serials, days))
    if not (a * b).any():
        return False
    shared = np.fft.irfft(np.fft.rfft(a) * np.fft.rfft(b).conj()).round(3)
    shifted = shared[np.outer([7, -7], np.arange(1, _WEEKS + 1))]
    return bool(shared[0] > shifted.max() + 2 * shifted[:, :_NEAR_WEEKS].std())
