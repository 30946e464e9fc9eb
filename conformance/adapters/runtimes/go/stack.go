// REPLACE THIS FILE to test your own stack, and delete protocol.go. The adapter uses only the
// exported names.
//
// It runs the example protocol with a goroutine for the socket, and a timer.

package main

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

// What the stack declares to srdlab, which scales its tests by these values.
const (
	StackName           = "example in Go"
	StackMaxMessage     = maxMessage // in bytes
	StackMaxPeers       = 256
	StackIsIPv4Only     = false
	StackHasCompletions = true                 // whether it reports the outcome of each message
	StackDeadline       = deadline             // it keeps trying for at least this long
	StackIdle           = 2 * deadline         // after this long it has given up, and has said so
	StackRTOMax         = maxRTO               // the ceiling of its retransmission back-off
	StackLatency        = 5 * time.Millisecond // how long it may take to act
)

const maxDatagram = 65535

// Stack is the stack under test.
type Stack struct {
	sockets  []*net.UDPConn // only the first, which has the service port, receives
	openedAt time.Time
	mutex    sync.Mutex // guards the rest
	protocol *protocol  // nil once it is closed
	timer    *time.Timer
	wakeAt   time.Duration
}

// OpenStack starts the stack at that address. mtu is the size of the largest IP packet, with its
// headers.
func OpenStack(address netip.AddrPort, mtu int, events *Events) (*Stack, error) {
	s := &Stack{openedAt: time.Now(), wakeAt: never}
	s.protocol = newProtocol(host{s.transmit, events.Received, events.Completed}, address.Port(), mtu)
	s.timer = time.AfterFunc(never, s.onTimer)
	for len(s.sockets) < paths {
		socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
		if err != nil {
			s.Close()
			return nil, err
		}
		s.sockets = append(s.sockets, socket)
		address = netip.AddrPortFrom(address.Addr(), 0)
	}
	go s.receive()
	return s, nil
}

// Send returns false if the stack has no room for the message now.
func (s *Stack) Send(peer netip.AddrPort, id uint64, data []byte) (hasRoom bool) {
	s.run(func(now time.Duration) { hasRoom = s.protocol.send(peer, id, data, now) })
	return hasRoom
}

// Close stops the stack without telling its peers, and frees its ports.
func (s *Stack) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.protocol = nil
	s.timer.Stop()
	for _, socket := range s.sockets {
		socket.Close()
	}
}

// run makes one call on the protocol, and brings the timer forward if need be.
func (s *Stack) run(call func(now time.Duration)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.protocol == nil {
		return
	}
	now := time.Since(s.openedAt)
	call(now)
	if due := s.protocol.deadline(); due < s.wakeAt {
		s.wakeAt = due
		s.timer.Reset(due - now)
	}
}

func (s *Stack) onTimer() {
	s.run(func(now time.Duration) {
		s.wakeAt = never
		s.protocol.onTimer(now)
	})
}

// A datagram that the socket refuses is lost like any other.
func (s *Stack) transmit(path uint8, to netip.AddrPort, datagram []byte) {
	_, _ = s.sockets[path].WriteToUDPAddrPort(datagram, to)
}

func (s *Stack) receive() {
	buffer := make([]byte, maxDatagram)
	for {
		size, source, err := s.sockets[0].ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		// Any other error of a UDP socket passes.
		if err == nil {
			s.run(func(now time.Duration) { s.protocol.onDatagram(source.Addr(), buffer[:size], now) })
		}
	}
}
