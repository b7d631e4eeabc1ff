package server

import (
	"net/http"

	"github.com/allot-ids/allot/server/internal/access"
	"github.com/allot-ids/allot/server/internal/statuspage"
)

func (n *Node) mountStatusPage(mux *http.ServeMux) {
	page := statuspage.Page{Node: n.config.Name, Status: n.status, State: n.fsm.State}
	page.Mount(mux, func(h http.Handler) http.Handler {
		return n.guard.Screen(n.checkHost, n.guard.Protect(access.Caller.RequireToken, h))
	})
}
