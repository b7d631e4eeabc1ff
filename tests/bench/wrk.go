package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var wrkReport = regexp.MustCompile(`(?s) 50%\s+(\S+).* 99%\s+(\S+).*Requests/sec:\s+(\S+)`)

// wrk is an entrant whose turns last that long. The options go before the URL.
func wrk(name, tool, url string, length time.Duration, options ...string) entrant {
	return entrant{name, func(ctx context.Context) (sample, error) {
		args := append([]string{"--latency", "--timeout", "10s", "-t1", fmt.Sprint("-c", connections), fmt.Sprintf("-d%.0fs", max(length.Seconds(), 1))}, options...)
		out, err := output(exec.CommandContext(ctx, tool, append(args, url)...))
		found := wrkReport.FindStringSubmatch(out)
		if err != nil || found == nil || strings.Contains(out, "Non-2xx") || strings.Contains(out, "Socket errors") {
			return sample{}, errors.Join(err, errors.New("wrk met errors:\n"+out))
		}
		p50, err50 := time.ParseDuration(found[1])
		p99, err99 := time.ParseDuration(found[2])
		rate, err := strconv.ParseFloat(found[3], 64)
		return sample{rate, p50, p99}, errors.Join(err50, err99, err)
	}}
}

// file writes a script or some data, and returns its path.
func (s *stage) file(content string) (path string, err error) {
	file, err := os.CreateTemp(s.root, "input-")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(content)
	return file.Name(), errors.Join(err, file.Close())
}
