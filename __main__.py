"""`python -m headscope`"""

import sys

from headscope.cli.main import main

sys.exit(main())
