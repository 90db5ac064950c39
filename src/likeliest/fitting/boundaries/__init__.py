"""Maxima that no climb can verify: at a limit, on a bound, or at a jump."""
