// srdlab's adapter protocol: one JSON request on each line of the standard input, and one reply on
// each line of the standard output. The stack under test is in stack.go.
package main

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/netip"
	"os"
	"sync"
	"time"
)

const (
	statusSuccess = 0
	statusFailed  = 13
)

type object = map[string]any

type request struct {
	Op      string
	Now     uint64
	Address netip.AddrPort
	MTU     int
	Peer    uint64
	ID      uint64
	Data    string
}

// Events holds those for the next reply. Any goroutine may add one.
type Events struct {
	mutex sync.Mutex
	queue []object
}

// Received reports that a message has arrived.
func (e *Events) Received(data []byte) {
	e.add(object{"event": "received", "qp": 0, "status": statusSuccess, "data": hex.EncodeToString(data)})
}

// Completed reports the outcome of a message that was sent.
func (e *Events) Completed(id uint64, hasArrived bool) {
	status := statusFailed
	if hasArrived {
		status = statusSuccess
	}
	e.add(object{"event": "completed", "qp": 0, "id": id, "status": status})
}

func (e *Events) add(event object) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.queue = append(e.queue, event)
}

func (e *Events) take() []object {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	queue := e.queue
	e.queue = nil
	return queue
}

type adapter struct {
	events Events
	stack  *Stack
	peers  map[uint64]netip.AddrPort
}

func hello() object {
	completions := "none"
	if StackHasCompletions {
		completions = "each"
	}
	return object{
		"protocol": 1, "profile": "service", "clock": "wall", "name": StackName,
		"max_message": StackMaxMessage, "max_peers": StackMaxPeers,
		"ipv4_only": StackIsIPv4Only, "completions": completions,
		"timers": map[string]time.Duration{
			"deadline": StackDeadline, "idle": StackIdle, "rto_max": StackRTOMax,
			"latency": StackLatency, "ack_delay": 0, "rnr_min": 0, "rnr_max": 0,
		},
	}
}

func (a *adapter) configure(r *request) (object, error) {
	stack, err := OpenStack(r.Address, r.MTU, &a.events)
	if err != nil {
		return nil, err
	}
	a.stack = stack
	a.peers = map[uint64]netip.AddrPort{}
	return object{"number": 0}, nil
}

func (a *adapter) send(r *request) (object, error) {
	peer, isKnown := a.peers[r.Peer]
	if !isKnown {
		return nil, errors.New("no such peer")
	}
	data, err := hex.DecodeString(r.Data)
	if err != nil {
		return nil, err
	}
	return object{"again": !a.stack.Send(peer, r.ID, data)}, nil
}

func (a *adapter) carryOut(r *request) (object, error) {
	isRunning := a.stack != nil
	switch {
	case r.Op == "hello":
		return hello(), nil
	case r.Op == "configure" && !isRunning:
		return a.configure(r)
	case r.Op == "connect" && isRunning:
		a.peers[r.Peer] = r.Address
		return object{}, nil
	case r.Op == "send" && isRunning:
		return a.send(r)
	case r.Op == "advance":
		return object{"now": r.Now}, nil
	case r.Op == "reset":
		if isRunning {
			a.stack.Close()
		}
		a.stack = nil
		return object{}, nil
	}
	return nil, errors.New("unexpected op")
}

func main() {
	var a adapter
	requests := json.NewDecoder(os.Stdin)
	replies := json.NewEncoder(os.Stdout)
	for {
		var r request
		if err := requests.Decode(&r); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		reply, err := a.carryOut(&r)
		if err != nil {
			reply = object{"error": err.Error()}
		}
		reply["events"] = a.events.take()
		if err := replies.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}
