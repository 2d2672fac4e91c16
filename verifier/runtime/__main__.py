"""A worker that is a new interpreter. Its argument is the number of its lifeline."""

import os
import sys

from starfree.runtime.child import serve

if __name__ == "__main__":
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # whatever a solver prints must not mix with the replies
        serve(requests, replies, int(sys.argv[1]))
