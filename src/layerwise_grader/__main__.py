from layerwise_grader.cli import main

raise SystemExit(main())
