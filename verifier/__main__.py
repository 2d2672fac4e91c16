import sys

from starfree.cli import main

sys.exit(main())
