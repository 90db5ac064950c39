"""The ends of profile-likelihood intervals, for many samples at once.

`newton` solves for an end directly. Whatever it does not verify goes to `walk`, which steps
outward through maxima that `held` finds. `region` adds the simpler models at a family's edges,
and `change` the other places of a change point.
"""

from .region import region_ends

__all__ = ["region_ends"]
