package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/allot-ids/allot/tests/internal/ledger"
)

const (
	gatewayName   = "allot gateway"
	volatileName  = "Redis, no persistence"
	connections   = 50
	pipelineDepth = 16
)

func benchGateway(ctx context.Context, s *stage) error {
	c, err := s.allot(ctx, []string{"ids"})
	if err != nil {
		return err
	}
	dir, address, err := s.place("gateway")
	_, redisAddress, redisErr := s.place("gateway-redis")
	if err := errors.Join(err, redisErr); err != nil {
		return err
	}
	if _, err := s.launch(dir, exec.Command(string(s.binary), "gateway", "--endpoints", strings.Join(c.Endpoints(), ","),
		"--listen", address, "--redis-listen", redisAddress)); err != nil {
		return err
	}
	url := "http://" + address + "/v1/ids/ids"
	if err := awaitURL(ctx, url); err != nil {
		return err
	}
	if err := errors.Join(skipIfMissing(benchIncr(ctx, s, redisAddress)), skipIfMissing(benchHTTP(ctx, s, url))); err != nil {
		return err
	}

	// Those tools throw the IDs away, so a turn of callers that keep them follows.
	callers, err := connect(ctx, connections, s.increments(redisAddress, "ids", 1))
	if err != nil {
		return err
	}
	pipeliners, err := connect(ctx, connections, s.pipelines(redisAddress, "ids"))
	if err != nil {
		return err
	}
	callers = append(callers, pipeliners...)
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
	defer web.CloseIdleConnections()
	for range connections {
		callers = append(callers, func(ctx context.Context) (ledger.Run, error) {
			id, err := fetchID(ctx, web, url)
			return ledger.Run{First: id, Last: id}, err
		})
	}
	_, err = crowd(gatewayName, callers).turn(ctx)
	return err
}

func benchIncr(ctx context.Context, s *stage, gateway string) error {
	tool, err := find("redis-benchmark")
	if err != nil {
		return err
	}
	peer, err := s.redis(ctx)
	if err != nil {
		return err
	}
	for _, depth := range []int{1, pipelineDepth} {
		result, err := s.hold(ctx, fmt.Sprintf("INCR by redis-benchmark, %d at a time", depth),
			redisBenchmark(gatewayName, tool, gateway, depth), redisBenchmark(volatileName, tool, peer, depth))
		if err != nil {
			return err
		}
		s.atLeast(fmt.Sprintf("Gateway INCR, %d at a time, times Redis", depth), result.ratio(gatewayName, volatileName), 0.9)
	}
	return nil
}

// redisBenchmark sizes each turn by the rate of the one before.
func redisBenchmark(name, tool, address string, depth int) entrant {
	host, port, _ := net.SplitHostPort(address)
	requests := 50_000 * depth
	return entrant{name, func(ctx context.Context) (sample, error) {
		out, err := output(exec.CommandContext(ctx, tool, "-h", host, "-p", port, "--csv",
			"-c", strconv.Itoa(connections), "-P", strconv.Itoa(depth), "-n", strconv.Itoa(requests), "INCR", "ids"))
		if err != nil {
			return sample{}, err
		}
		var rate, mean, least, p50, p95, p99 float64
		_, row, _ := strings.Cut(strings.ReplaceAll(out, `"`, ""), "INCR ids,")
		if _, err := fmt.Sscanf(row, "%f,%f,%f,%f,%f,%f", &rate, &mean, &least, &p50, &p95, &p99); err != nil {
			return sample{}, fmt.Errorf("cannot read redis-benchmark's report: %w\n%s", err, out)
		}
		requests = int(rate * turnTime.Seconds())
		return sample{rate, time.Duration(p50 * 1e6), time.Duration(p99 * 1e6)}, nil
	}}
}

func benchHTTP(ctx context.Context, s *stage, gateway string) error {
	tool, err := find("wrk")
	if err != nil {
		return err
	}
	peer, err := s.constant(ctx)
	if err != nil {
		return err
	}
	result, err := s.hold(ctx, "HTTP by wrk", wrk(gatewayName, tool, gateway, *turnTime), wrk(constantName, tool, peer+"/v1/ids/ids", *turnTime))
	if err == nil {
		s.atLeast("Gateway HTTP, times a constant", result.ratio(gatewayName, constantName), 0.85)
	}
	return err
}

func awaitURL(ctx context.Context, url string) error {
	defer http.DefaultClient.CloseIdleConnections()
	return await(ctx, func(ctx context.Context) error {
		_, err := fetchID(ctx, http.DefaultClient, url)
		return err
	})
}

func fetchID(ctx context.Context, web *http.Client, url string) (int64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	resp, err := web.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(string(body)), 10, 64)
}
