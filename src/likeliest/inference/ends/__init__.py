"""The ends of profile-likelihood intervals, for many samples at once.

`newton` solves for an end directly. Whatever it does not verify goes to `walk`, which steps
outward through maxima that `held` finds. `region` adds the simpler models at a family's edges,
and `change` the other places of a change point.
"""

from .held import Target, target_for
from .region import region_ends

__all__ = ["Target", "region_ends", "target_for"]
