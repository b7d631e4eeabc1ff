package cluster

import (
	"net"
	"testing"
)

func TestPortIsNotGivenOutWhileReservedOrInUse(t *testing.T) {
	port, err := ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := reserve(port.Address); err == nil {
		t.Error("the port was reserved twice")
	}
	listener, err := net.Listen("tcp", port.Address)
	if err != nil {
		t.Fatalf("its holder cannot listen on the port: %v", err)
	}
	defer listener.Close()
	port.Release()
	if _, err := reserve(port.Address); err == nil {
		t.Error("a port with a listener was reserved")
	}
}
