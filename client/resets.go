package client

import (
	"context"
	"math"
	"time"

	"github.com/allot-ids/allot/internal/remote"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

// Together these leave time to get past a silent node within a second.
const (
	resetInterval = 200 * time.Millisecond
	resetTimeout  = 600 * time.Millisecond
)

// resetMark is the count of resets, in some cluster, that a handle's IDs are newer than.
type resetMark struct {
	clusterID string
	count     uint64
}

// watchResets makes handles drop their IDs after an advance or a delete. While the
// cluster cannot be reached, they keep them.
func (c *Client) watchResets() {
	ticker := time.NewTicker(resetInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.applyResets(c.openHandles())
		case <-c.open.Done():
			return
		}
	}
}

func (c *Client) applyResets(handles []*Sequence) {
	if len(handles) == 0 {
		return
	}
	since := uint64(math.MaxUint64)
	for _, s := range handles {
		since = min(since, s.resets.count)
	}
	ctx, cancel := context.WithTimeout(c.open, resetTimeout)
	defer cancel()
	answer, err := call(ctx, c, nil, func(ctx context.Context, node *remote.Node, clusterID string) (*pb.ListResetsResponse, error) {
		return node.Allocator.ListResets(ctx, &pb.ListResetsRequest{Since: since, ClusterId: clusterID})
	})
	if err != nil {
		return
	}
	for _, s := range handles {
		if s.resets.clusterID != answer.GetClusterId() { // a restored cluster counts anew
			s.source.drop()
			s.resets = resetMark{clusterID: answer.GetClusterId()}
		} else if answer.GetSequences()[s.name] > s.resets.count {
			s.source.drop()
		}
		s.resets.count = max(s.resets.count, answer.GetResets())
	}
}
