package main

import (
	"fmt"
	"math"

	"github.com/spf13/pflag"

	"github.com/allot-ids/allot/cmd/internal/cli"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

var namedMaxima = map[string]int64{"int32": math.MaxInt32, "js": 1<<53 - 1}

// settingsFlags returns the settings that the flags fill in. One that is not given
// stays absent, so that the server chooses.
func settingsFlags(flags *pflag.FlagSet) *pb.Settings {
	set := new(pb.Settings)
	flags.StringVar(&set.Kind, "kind", "", "what the IDs promise: ranged, the default")
	flags.Var(optionalNumber(&set.Start, 0), "start", "the first ID (default 1)")
	flags.Var(optionalNumber(&set.Increment, 1), "increment", "the step between IDs (default 1)")
	flags.Var(cli.Value(&set.Max, "N", parseMax), "max", "the highest ID: a number, int32, or js for 2^53-1")
	flags.Var(optionalNumber(&set.RangeSize, 1), "range-size", "the IDs in a grant that names no count")
	flags.Var(optionalNumber(&set.MaxRangeSize, 1), "max-range-size", "the IDs in the largest grant")
	return set
}

// optionalNumber is a flag that leaves target nil unless it is given.
func optionalNumber(target **int64, lowest int64) pflag.Value {
	return cli.Value(target, "N", func(text string) (*int64, error) {
		number, err := cli.ParseNumber(text, lowest, math.MaxInt64)
		return &number, err
	})
}

func parseMax(text string) (*int64, error) {
	if number, named := namedMaxima[text]; named {
		return &number, nil
	}
	number, err := cli.ParseNumber(text, 0, math.MaxInt64)
	if err != nil {
		return nil, fmt.Errorf("%w, or int32, or js", err)
	}
	return &number, nil
}
