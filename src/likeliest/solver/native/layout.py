"""How Python and the compiled solver lay out what they pass each other."""

# How a climb ended.
VERIFIED = 0  # a strict local maximum
RAN_OFF = 1  # the gain died away while the parameters kept moving
FLAT = 2  # no gain is left, but the Hessian is not negative definite
STALLED = 3  # the score promises a gain that no step delivers
EXHAUSTED = 4  # out of steps, or too slow to catch up with the best maximum in those left
INFEASIBLE = 5  # no start had a finite log-likelihood
MERGED = 6  # it was closing in on the maximum of an earlier start

# The settings of a search, as floats. The flags of the parameters to hold at first follow.
# The solver takes the parameters in a circle from LEADING on, which should be the widest factor.
# The kernel leaves out the Hessian's entries between the first APART of them, as `linear` does.
PARAMETERS, STATISTICS, STARTS, STEP_LIMIT, BY_SCORING, SMALLEST_PIVOT, ROUGH = range(7)
LEADING, APART, HELD = range(7, 10)

# A row of results. The best verified parameters follow, then those of the best other climb,
# then the lower triangle of the covariance.
LOGLIK, STRAY_LOGLIK, STRAY_ENDING, ESTIMATES = range(4)

# The description of a wide likelihood, as whole numbers. Its terms follow.
ROW_KERNEL, ROW_CONTEXT, WIDTH, SCALARS, SLOTS, EXTRAS, COLUMNS, TERM_COUNT = range(8)
FIRST_APART, COUNT_APART, TERMS = range(8, 11)
# One term. A multiplier or a code of -1 is absent.
SLOT, PARAMETER, MULTIPLIER, CODES, TERM_SIZE = range(5)
