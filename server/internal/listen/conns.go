package listen

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// connLimit bounds an HTTP server's connections. At the limit, the one that has been
// without a request for longest makes room. Merely not accepting would let idle
// callers keep a node's peers out.
type connLimit struct {
	most int

	mu    sync.Mutex
	conns map[net.Conn]*list.Element // its place in idle, or nil during a request
	idle  list.List
}

func (l *connLimit) track(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	place, tracked := l.conns[conn]
	if !tracked && state != http.StateNew {
		return // it was made to leave
	}
	if place != nil {
		l.idle.Remove(place)
	}
	switch state {
	case http.StateNew, http.StateIdle:
		l.conns[conn] = l.idle.PushBack(conn)
	case http.StateActive:
		l.conns[conn] = nil
	case http.StateHijacked, http.StateClosed:
		delete(l.conns, conn)
	}
	if len(l.conns) > l.most {
		leaving := l.idle.Remove(l.idle.Front()).(net.Conn) // the newcomer, if all others are busy
		delete(l.conns, leaving)
		if secured, ok := leaving.(*tls.Conn); ok {
			leaving = secured.NetConn() // its own Close may wait to say goodbye
		}
		_ = leaving.Close()
	}
}
