"""Where climbs begin, when one start from the family may not do."""
