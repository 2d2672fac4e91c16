"""The fast forward pass: float64, with a bound on the length of each vector's error.

This is a running error analysis in the Euclidean norm, on the model of `rounding`. Each step
multiplies the error that it is given by a Lipschitz constant, and adds its own rounding. That costs
little, where a radius for each entry would cost more than the pass itself. An error that is
infinite or NaN says that nothing is known.

`domain.Normwise` takes most constants from the weights alone. Those compound over the layers, which
float64 mostly has the digits for and float32 has not. `local.LocalNormwise` finds them at each
position, in about twice the time.
"""
