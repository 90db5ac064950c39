"""Maximum-likelihood estimation from one line of model text."""
