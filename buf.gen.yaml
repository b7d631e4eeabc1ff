version: v2
plugins:
  - local: .bin/protoc-gen-go
    out: .
    opt: paths=source_relative
  - local: .bin/protoc-gen-connect-go
    out: .
    opt: [paths=source_relative, package_suffix, simple]
