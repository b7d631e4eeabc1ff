// Package version tells which build of allot is running.
package version

import "runtime/debug"

// release is set by the linker: -X github.com/allot-ids/allot/internal/version.release=v1.2.3
var release string

// String is the version that make stamped, or else the one that Go recorded.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
