"""The mean-density test: the density contrast in bins of each template."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from evensky.arrays import Bools, Floats, Ints
from evensky.nulltests.covariance import independent_entries
from evensky.nulltests.maps import checked_map, checked_templates, observed_count
from evensky.nulltests.settings import NullTestSettings

_TIE_SEED = 123456
_SORTED_GROUPS = 20


@dataclass(frozen=True, eq=False)
class DensityTest:
    """delta_b = (sum_b count / sum_b exposure) / (sum count / sum exposure) - 1, template by template.

    Build it with `density_test`. The bins hold equal exposure, as nearly as the pixels allow.
    """

    settings: NullTestSettings
    exposure: Floats = field(repr=False)
    _order: Ints = field(repr=False)  # (template, rank): the pixels by rising value
    _sorted: Floats = field(repr=False)  # (template, rank): their values
    _given_members: sparse.csr_array | None = field(default=None, repr=False)

    def measure(self, count: Floats) -> Floats:
        """The contrast in every bin, given the weighted count in each pixel."""
        count = observed_count(count, self.exposure)
        expected = self._bin_exposure * (count.sum() / self.exposure.sum())
        return np.divide(self._members @ count, expected, out=np.ones_like(expected), where=expected > 0) - 1

    def with_exposure(self, exposure: Floats) -> "DensityTest":
        """The test for a catalogue with randoms of its own.

        The paper's shuffled bins are found anew. Merged bins stay, since their number could change.
        """
        exposure = checked_map(exposure, len(self.exposure), "exposure")
        members = self._members if self.settings.ties == "merge" else None
        return replace(self, exposure=exposure, _given_members=members)

    @cached_property
    def template(self) -> Ints:
        """The template to which each entry of the vector belongs."""
        return self._members.indptr[:-1] // len(self.exposure)

    @cached_property
    def centres(self) -> Floats:
        """The exposure-weighted mean of the template in each bin."""
        weighted = (self._sorted * self.exposure[self._order]).ravel()
        return np.add.reduceat(weighted, self._members.indptr[:-1]) / self._bin_exposure

    @cached_property
    def noise_covariance(self) -> Floats:
        """The covariance of the vector under shot noise alone, times the number of objects."""
        overlap = (self._members.multiply(self.exposure).tocsr() @ self._members.T).toarray()
        return overlap * self.exposure.sum() / np.outer(self._bin_exposure, self._bin_exposure) - 1

    @cached_property
    def independent(self) -> Bools:
        """False for each template's last bin, and for bins that earlier templates all but determine."""
        return independent_entries(self.noise_covariance)

    def poisson_errors(self, count: Floats, squared_weights: Floats | None = None) -> Floats:
        """sqrt(sum_b w^2) over the count expected in the bin; `squared_weights` is sum w^2 by pixel."""
        count = observed_count(count, self.exposure)
        variance = count if squared_weights is None else observed_count(squared_weights, self.exposure)
        return np.sqrt(self._members @ variance) / self._bin_exposure * (self.exposure.sum() / count.sum())

    def jackknife(self, count: Floats, patch: Ints) -> Floats:
        """The vector with each patch left out in turn, as (patch, entry)."""
        count = observed_count(count, self.exposure)
        rows = np.arange(len(count))
        remaining = []
        for values in (count, self.exposure):
            in_patch = sparse.csr_array((values, (rows, patch)))
            in_bin = (self._members @ in_patch).toarray().T
            total = values.sum() - in_patch.sum(axis=0)
            remaining.append((in_bin.sum(axis=0) - in_bin) / total[:, None])
        # A bin that lies within one patch says nothing once that patch is gone.
        found, expected = remaining
        return np.divide(found, expected, out=np.ones_like(found), where=expected > 1e-12) - 1

    def sorted_jackknife_errors(self, count: Floats) -> Floats:
        """The paper's errors: leave out each of 20 runs of a bin's sorted pixels, with the mean held fixed.

        The runs are scattered over the sky, so these errors miss most of the variance due to clustering.
        """
        count = observed_count(count, self.exposure)
        mean = count.sum() / self.exposure.sum()
        errors = []
        for rows in np.split(self._order.ravel(), self._members.indptr[1:-1]):
            rows = rows[self.exposure[rows] > 0]
            groups = max(min(_SORTED_GROUPS, len(rows)), 2)
            runs = rows[: len(rows) // groups * groups].reshape(groups, -1)
            found, expected = count[rows].sum(), mean * self.exposure[rows].sum()
            without = (found - count[runs].sum(axis=1)) / (expected - mean * self.exposure[runs].sum(axis=1))
            errors.append(np.sqrt((groups - 1) / groups * np.sum((without - found / expected) ** 2)))
        return np.array(errors)

    @cached_property
    def _members(self) -> sparse.csr_array:
        """Ones where a pixel (column) is in a bin (row)."""
        if self._given_members is not None:
            return self._given_members
        find_starts = _walked_starts if self.settings.ties == "shuffle" else _merged_starts
        starts = [
            index * len(order) + find_starts(values, self.exposure[order], self.settings.bins)
            for index, (order, values) in enumerate(zip(self._order, self._sorted, strict=True))
        ]
        bounds = np.append(np.concatenate(starts), self._order.size).astype(self._order.dtype)
        shape = (len(bounds) - 1, len(self.exposure))
        return sparse.csr_array((np.ones(self._order.size), self._order.ravel(), bounds), shape=shape)

    @cached_property
    def _bin_exposure(self) -> Floats:
        return self._members @ self.exposure


def density_test(
    templates: Floats, exposure: Floats, settings: NullTestSettings | None = None
) -> DensityTest:
    """Sort and bin `templates` (pixel, template). `exposure` is the randoms' map, in any unit."""
    settings = settings or NullTestSettings()
    rows = checked_templates(templates)
    if settings.ties == "shuffle":
        shuffled = np.argsort(np.random.RandomState(_TIE_SEED).permutation(rows.shape[1]))
        order = shuffled[np.argsort(rows[:, shuffled], axis=1, kind="stable")]
    else:
        order = np.argsort(rows, axis=1)
    return DensityTest(
        settings,
        checked_map(exposure, rows.shape[1], "exposure"),
        order.astype(np.int32 if order.size < 2**31 else np.int64),
        np.take_along_axis(rows, order, axis=1),
    )


def _merged_starts(values: Floats, exposure: Floats, bins: int) -> Ints:
    """Where the bins start when each run of equal values goes whole to the bin that holds its middle."""
    runs = np.flatnonzero(np.diff(values, prepend=-np.inf))
    in_run = np.add.reduceat(exposure, runs)
    runs, in_run = runs[in_run > 0], in_run[in_run > 0]
    if len(runs) > bins:
        share = np.cumsum(in_run)
        label = np.minimum((share - in_run / 2) * (bins / share[-1]), bins - 1).astype(int)
        runs = runs[np.flatnonzero(np.diff(label, prepend=-1))]
    return np.append(0, runs[1:])


def _walked_starts(values: Floats, exposure: Floats, bins: int) -> Ints:
    """Where the bins start when each closes at the first pixel that brings it to its share."""
    share = np.cumsum(exposure)
    starts, passed = [0], 0.0
    for _ in range(bins - 1):
        last = int(np.searchsorted(share, passed + share[-1] / bins))
        if last >= len(share) or share[last] == share[-1]:
            break
        starts.append(last + 1)
        passed = share[last]
    return np.array(starts)
