package server

import (
	"context"
	"net/http"
	"slices"
	"strings"

	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/access"
	"github.com/allot-ids/allot/server/internal/statuspage"
)

func (n *Node) mountStatusPage(mux *http.ServeMux) {
	page := statuspage.Page{Node: n.config.Name, Status: n.statusFor, State: n.fsm.State}
	page.Mount(mux, func(h http.Handler) http.Handler {
		return n.guard.Screen(n.checkHost, n.guard.Protect(access.Caller.RequireToken, h))
	})
}

// statusFor is status without the rewinds of the sequences that a caller may not see.
func (n *Node) statusFor(ctx context.Context, sees func(sequence string) bool) (*pb.GetStatusResponse, error) {
	report, err := n.status(ctx)
	if err != nil {
		return nil, err
	}
	report.Problems = slices.DeleteFunc(report.Problems, func(problem *pb.Problem) bool {
		subject, _, isRewind := strings.Cut(problem.GetSummary(), " was rewound: ")
		return isRewind && !sees(strings.TrimPrefix(subject, "sequence "))
	})
	return report, nil
}
