"""What users call: thin functions and results over the stages beneath."""
