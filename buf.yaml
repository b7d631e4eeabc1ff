version: v2
modules:
  - path: .
    includes: [rangealloc]
lint:
  use: [STANDARD]
