"""The global search for models with tones, peaks or steps, whose likelihoods have many maxima.

`anatomy` reads the formula. `tones` and `pulses` scan one component's `residuals`, `search` climbs
from what they find, and `verdicts` settles what is reported.
"""

from .pulses.failures import collapse, spread_out, within_record
from .scan import beyond_search, scan, scanned
from .verdicts import judge_strays, settle

__all__ = [
    "beyond_search", "collapse", "judge_strays", "scan", "scanned", "settle",
    "spread_out", "within_record",
]  # fmt: skip
