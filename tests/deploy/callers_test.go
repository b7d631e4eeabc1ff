package deploy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allot-ids/allot/tests/internal/ledger"
)

// pace keeps the callers from starving the containers.
const pace = 20 * time.Millisecond

// caller takes IDs of one sequence from one container, until it is stopped.
type caller struct {
	service, sequence, url string
	replies, failures      atomic.Int64
	ids                    ledger.Ledger
}

type callers []*caller

// start returns a function that stops the callers, and waits for them.
func (all callers) start(s shell) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	for _, c := range all {
		running.Go(func() { c.run(ctx, s) })
	}
	stop = func() { cancel(); running.Wait() }
	s.Cleanup(stop)
	return stop
}

func (c *caller) run(ctx context.Context, s shell) {
	client := &http.Client{Timeout: 6 * time.Second, Transport: &http.Transport{}}
	for ; ctx.Err() == nil; time.Sleep(pace) {
		body, err := get(ctx, client, c.url)
		if err != nil {
			if ctx.Err() == nil {
				c.failures.Add(1)
			}
			continue
		}
		for _, word := range strings.Fields(body) {
			id, err := strconv.ParseInt(word, 10, 64)
			if err != nil {
				s.Errorf("%s answered %q", c.service, body)
				return
			}
			c.ids.Add(id)
		}
		c.replies.Add(1)
	}
}

// awaitProgress waits until every caller has had more replies, but for those of one service.
func (all callers) awaitProgress(s shell, step, except string) {
	s.Helper()
	goals, failures := make([]int64, len(all)), int64(0)
	for i, c := range all {
		goals[i] = c.replies.Load() + 20
	}
	for i, c := range all {
		s.await(func() error {
			if c.service != except && c.replies.Load() < goals[i] {
				return fmt.Errorf("%s: %s gives no IDs of %s", step, c.service, c.sequence)
			}
			return nil
		})
		if c.service == "gateway" {
			failures += c.failures.Swap(0)
		}
	}
	s.Logf("%s: IDs flow; %d calls to the gateway failed", step, failures)
}

func (all callers) audit(sequence string) ledger.Report {
	var ledgers []ledger.Ledger
	for _, c := range all {
		if c.sequence == sequence {
			ledgers = append(ledgers, c.ids)
		}
	}
	return ledger.Audit(ledgers...)
}

// get fails on any status but 200.
func get(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	reply, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", request.URL.Redacted(), reply.Status, body)
	}
	return string(body), err
}
