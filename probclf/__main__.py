"""``python -m probclf``."""

from probclf.cli import main

raise SystemExit(main())
