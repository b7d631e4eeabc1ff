package rangealloc_test

import (
	"fmt"

	"github.com/allot-ids/allot/rangealloc"
)

func ExampleLayout_Decode() {
	twitter, _ := rangealloc.NamedLayout("twitter")
	parts, err := twitter.Decode(1050118621198921728)
	fmt.Println(parts.Time, parts.Worker, parts.Sequence, err)
	// Output: 2018-10-10 20:19:24.211 +0000 UTC 347 0 <nil>
}
