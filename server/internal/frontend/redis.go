package frontend

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/redcon"
)

const (
	maxCommandBytes = 64 << 10
	// redcon takes memory by the square of the length of a command typed as a line.
	maxInlineBytes = 1 << 10
	// Pools keep Redis connections for long, and many clients never check them.
	redisIdleTimeout = time.Hour
	// redisIOTimeout is for a token, for the rest of a command, and for a reply to be taken.
	redisIOTimeout = 10 * time.Second
)

// serveRedis speaks the Redis protocol until ctx ends. It then closes the listener,
// answers the commands that it has read, and returns nil.
func (f *Frontend) serveRedis(ctx context.Context, listener net.Listener, maxConns int) error {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var open atomic.Int64
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil && open.Load() >= int64(maxConns):
			turnAway(conn)
		case err == nil:
			open.Add(1)
			sessions.Go(func() {
				defer open.Add(-1)
				f.converse(ctx, conn)
			})
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // out of descriptors, say
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// turnAway gives its reason only where that costs no handshake.
func turnAway(conn net.Conn) {
	if _, secured := conn.(*tls.Conn); !secured {
		_, _ = conn.Write([]byte("-ERR max number of clients reached\r\n"))
	}
	_ = conn.Close()
}

func (f *Frontend) converse(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	s := &session{
		frontend: f, conn: conn, input: make([]byte, 0, 4<<10), out: redcon.NewWriter(conn),
		admitted: f.guard.Lookup == nil || f.guard.Anonymous != "",
	}
	authBy := time.Now().Add(redisIOTimeout)
	for !s.over {
		until := authBy // however much a stranger says meanwhile
		if s.admitted && len(s.input) > 0 {
			until = time.Now().Add(redisIOTimeout)
		} else if s.admitted {
			until = time.Now().Add(redisIdleTimeout)
		}
		if conn.SetDeadline(until) != nil || ctx.Err() != nil {
			return
		}
		n, err := conn.Read(s.room())
		if err != nil {
			return
		}
		if s.answer(n); s.admitted && !s.over {
			s.burst(ctx)
		}
	}
}

// room is where the next read goes.
func (s *session) room() []byte {
	s.input = slices.Grow(s.input, 1<<10)
	return s.input[len(s.input):cap(s.input)]
}

// answer replies, with one write, to all the commands that a read of n bytes completed.
func (s *session) answer(n int) {
	rest, err := s.receiveAll(s.input[:len(s.input)+n])
	if err != nil {
		s.over = true
		s.out.WriteError("ERR " + err.Error())
	}
	s.input = append(s.input[:0], rest...)
	if s.conn.SetWriteDeadline(time.Now().Add(redisIOTimeout)) != nil || s.out.Flush() != nil {
		s.over = true
	}
}

// receiveAll returns the start of a command whose end has not arrived.
func (s *session) receiveAll(input []byte) (rest []byte, err error) {
	s.expired = nil
	for complete := true; complete && !s.over; {
		start := input
		if complete, s.words, input, err = parse(input, s.words); err != nil {
			return nil, err
		}
		switch {
		case complete && s.isIncr(s.words):
			command, times := start[:len(start)-len(input)], int64(1)
			for ; bytes.HasPrefix(input, command); times++ {
				input = input[len(command):]
			}
			s.incrementTimes(s.words[1], times)
		case complete && len(s.words) > 0:
			s.receive(s.words)
		}
	}
	if len(input) > maxCommandBytes {
		return nil, fmt.Errorf("a command may have at most %d bytes", maxCommandBytes)
	}
	return input, nil
}

// parse is redcon's parser, which allocates nothing. Its server would buffer a
// command without end.
func parse(input []byte, scratch [][]byte) (complete bool, words [][]byte, rest []byte, err error) {
	if len(input) > maxInlineBytes && input[0] != '*' && bytes.IndexByte(input[:maxInlineBytes], '\n') < 0 {
		return false, nil, nil, fmt.Errorf("an inline command may have at most %d bytes", maxInlineBytes)
	}
	defer func() {
		if recover() != nil { // it does not check a length before it slices
			err = errors.New("protocol error: invalid length")
		}
	}()
	complete, words, _, rest, err = redcon.ReadNextCommand(input, scratch)
	return complete, words, rest, err
}
