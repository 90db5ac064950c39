"""Functions of the parameters, from their text to kernels for their derivatives."""
