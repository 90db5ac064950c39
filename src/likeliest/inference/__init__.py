"""What follows from a model or a fit: bounds, simulation, intervals, tests and studies."""
