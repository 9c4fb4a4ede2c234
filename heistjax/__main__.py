from heistjax.cli import main

raise SystemExit(main())
