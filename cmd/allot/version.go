package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/internal/version"
)

func versionCommand() *cobra.Command {
	var p printer
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this binary",
		Example: "  allot version",
		RunE: func(cmd *cobra.Command, _ []string) error {
			build := map[string]string{"version": version.String(), "go": runtime.Version(), "platform": runtime.GOOS + "/" + runtime.GOARCH}
			return p.during(cmd, func() error {
				return p.resultf(build, "allot %s (%s, %s)", build["version"], build["go"], build["platform"])
			})
		},
	}
	cmd.Flags().BoolVar(&p.json, "json", false, "print JSON")
	return cmd
}
