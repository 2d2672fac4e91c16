"""The largest inputs that starfree reads."""

TEXT_BYTES = 32 * 2**20
WEIGHT_BYTES = 512 * 2**20
CERTIFICATE_MEGABYTES = 512
DEFINITIONS = 200_000
NESTING = 20_000
SYMBOLS = 4_096
PROPOSITIONS = 4_096
NUMBER = 100_000  # a modulus or an offset
ATTENTION_WEIGHTS = 2**22  # of all the heads in one run; with more, it gives none
