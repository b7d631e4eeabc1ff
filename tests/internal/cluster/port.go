package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// The kernel gives outgoing connections ports from 32768 up, and could give away
// that of a node that is down. These are below.
const (
	firstPort = 10000
	portCount = 20000
)

// Port is a loopback TCP port that no other user of this package, in any process,
// is given until it is released.
type Port struct {
	Address string

	// The UDP port of the same number serves as the lock: it leaves TCP free, and
	// ends with the process.
	lock net.PacketConn
}

// ReservePort finds a port on which nothing listens.
func ReservePort() (port *Port, err error) {
	for range 100 {
		if port, err = reserve(fmt.Sprintf("127.0.0.1:%d", firstPort+rand.N(portCount))); err == nil {
			return port, nil
		}
	}
	return nil, fmt.Errorf("found no free port: %w", err)
}

func reserve(address string) (*Port, error) {
	lock, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	trial, err := net.Listen("tcp", address)
	if err != nil {
		lock.Close()
		return nil, err
	}
	trial.Close()
	return &Port{Address: address, lock: lock}, nil
}

// Release lets others have the port.
func (p *Port) Release() { p.lock.Close() }
