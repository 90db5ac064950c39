"""The ends of profile-likelihood intervals, for many samples at once.

`interior` finds the ends within one model. `newton` solves for an end directly, and whatever it
does not verify goes to `walk`, which steps outward through maxima that `held` finds. `region`
adds the simpler models at a family's edges, and `change` the other places of a change point.
"""
