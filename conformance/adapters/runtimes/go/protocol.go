// The example protocol: reliable, unordered messages over UDP. It has no sockets and no clock.

package main

import (
	"bytes"
	"container/list"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"math"
	"net/netip"
	"time"
)

const (
	paths           = 16 // source ports, which the network hashes to routes
	maxMessage      = 1 << 20
	ipAndUDP        = 48
	headerSize      = 44
	window          = 1024 // messages, from the oldest that is unresolved
	minCwnd         = 8    // packets
	maxCwnd         = 128
	maxBackoff      = 5
	deadline        = 2 * time.Second
	maxRTO          = 100 * time.Millisecond
	rtoMargin       = 5 * time.Millisecond
	pathRest        = 200 * time.Millisecond // how long a path is avoided after a loss
	sessionLifetime = time.Minute            // how long a receiver keeps an unused session
	never           = time.Duration(math.MaxInt64)
)

// A reply repeats the header of the DATA that it answers.
const (
	kindData = iota
	kindAck
	kindGrant // the DATA was refused, and has to come with this token
)

// On the wire a packet is a CRC-32 of the rest, this header and the payload.
type header struct {
	Kind    uint8
	Path    uint8  // which of the sender's sockets the DATA left from
	Port    uint16 // where the sender takes replies
	Session uint64 // the sender's random number
	Token   uint64 // the receiver's random number, or 0
	SentAt  int64  // in microseconds
	Message uint64
	Index   uint16 // of this fragment
	Count   uint16 // of the message's fragments
}

func (h *header) sentAt() time.Duration {
	return time.Duration(h.SentAt) * time.Microsecond
}

func (h *header) encode(payload []byte) []byte {
	buffer := bytes.NewBuffer(make([]byte, crc32.Size, headerSize+len(payload)))
	_ = binary.Write(buffer, binary.BigEndian, h)
	buffer.Write(payload)
	datagram := buffer.Bytes()
	binary.BigEndian.PutUint32(datagram, crc32.ChecksumIEEE(datagram[crc32.Size:]))
	return datagram
}

func (h *header) decode(datagram []byte) bool {
	return len(datagram) >= headerSize &&
		binary.BigEndian.Uint32(datagram) == crc32.ChecksumIEEE(datagram[crc32.Size:]) &&
		binary.Read(bytes.NewReader(datagram[crc32.Size:]), binary.BigEndian, h) == nil
}

type ordered interface{ ~int | ~int64 | ~float64 }

func min[T ordered](a, b T) T {
	if a < b {
		return a
	}
	return b
}

func max[T ordered](a, b T) T {
	if a > b {
		return a
	}
	return b
}

func randomNumber() (number uint64) {
	if err := binary.Read(rand.Reader, binary.BigEndian, &number); err != nil {
		panic(err)
	}
	return number
}

type host struct {
	transmit  func(path uint8, to netip.AddrPort, datagram []byte)
	received  func(data []byte)
	completed func(id uint64, hasArrived bool)
}

type fragment struct {
	header
	payload []byte
	queue   *list.List // nil once it is resolved
	element *list.Element
}

func (f *fragment) moveTo(queue *list.List) {
	if f.queue != nil {
		f.queue.Remove(f.element)
	}
	f.queue = queue
	if queue != nil {
		f.element = queue.PushBack(f)
	}
}

func first(queue *list.List) *fragment {
	return queue.Front().Value.(*fragment)
}

type message struct {
	id             uint64
	postedAt       time.Duration
	fragments      []fragment
	unacknowledged int
}

type sender struct {
	host
	peer                   netip.AddrPort
	session, token         uint64
	grantedAt              time.Duration
	progressAt             time.Duration // of the oldest message
	oldest, next           uint64
	messages               map[uint64]*message
	unsent, inFlight, lost list.List
	srtt, rttvar           time.Duration // 0 before the first sample
	backoff                int
	cwnd, ssthresh         float64
	recoveryAt             time.Duration
	path                   uint8
	avoidUntil             [paths]time.Duration
}

func (s *sender) send(port uint16, id uint64, data []byte, step int, now time.Duration) bool {
	if s.next-s.oldest == window {
		return false
	}
	// The receiver may soon forget the session, so ask for its token again.
	if len(s.messages) == 0 && now-s.progressAt > sessionLifetime/2 {
		s.token = 0
	}
	count := max((len(data)+step-1)/step, 1)
	m := &message{id, now, make([]fragment, count), count}
	for i := range m.fragments {
		f := &m.fragments[i]
		f.header = header{Kind: kindData, Port: port, Session: s.session, Message: s.next,
			Index: uint16(i), Count: uint16(count)}
		f.payload = data[i*step : min((i+1)*step, len(data))]
		f.moveTo(&s.unsent)
	}
	s.messages[s.next] = m
	s.next++
	s.fillCwnd(now)
	return true
}

func (s *sender) nextPath(now time.Duration) uint8 {
	// If all are to be avoided, this ends on the one after the last that was used.
	for i := 0; i <= paths; i++ {
		s.path = (s.path + 1) % paths
		if s.avoidUntil[s.path] <= now {
			break
		}
	}
	return s.path
}

func (s *sender) fillCwnd(now time.Duration) {
	for _, queue := range []*list.List{&s.lost, &s.unsent} {
		for queue.Len() > 0 && s.inFlight.Len() < int(s.cwnd) {
			f := first(queue)
			f.Path = s.nextPath(now)
			f.Token = s.token
			f.SentAt = now.Microseconds()
			f.moveTo(&s.inFlight)
			s.transmit(f.Path, s.peer, f.encode(f.payload))
		}
	}
}

func (s *sender) complete(number uint64, hasArrived bool) {
	m := s.messages[number]
	for i := range m.fragments {
		m.fragments[i].moveTo(nil)
	}
	delete(s.messages, number)
	s.completed(m.id, hasArrived)
	for s.oldest < s.next && s.messages[s.oldest] == nil {
		s.oldest++
	}
}

// The estimator is that of RFC 6298.
func (s *sender) measure(reply *header, now time.Duration) {
	rtt := max(now-reply.sentAt(), time.Microsecond)
	if s.srtt == 0 {
		s.srtt = rtt
		s.rttvar = rtt / 2
	}
	s.rttvar = (3*s.rttvar + (s.srtt - rtt).Abs()) / 4
	s.srtt = (7*s.srtt + rtt) / 8
	s.backoff = 0
	s.avoidUntil[reply.Path%paths] = 0
}

func (s *sender) onGrant(grant *header, now time.Duration) {
	if grant.Token == s.token || grant.SentAt < s.grantedAt.Microseconds() {
		return
	}
	// A second token means that the receiver has forgotten what it delivered.
	for s.token != 0 && len(s.messages) > 0 {
		s.complete(s.oldest, false)
	}
	for s.inFlight.Len() > 0 {
		first(&s.inFlight).moveTo(&s.lost)
	}
	s.token = grant.Token
	s.grantedAt = now
	s.progressAt = now
	s.measure(grant, now)
}

func (s *sender) onAck(ack *header, now time.Duration) {
	m := s.messages[ack.Message]
	if m == nil || int(ack.Index) >= len(m.fragments) || m.fragments[ack.Index].queue == nil {
		return
	}
	s.measure(ack, now)
	if s.cwnd < s.ssthresh {
		s.cwnd++
	} else {
		s.cwnd += 1 / s.cwnd
	}
	s.cwnd = min(s.cwnd, maxCwnd)
	if ack.Message == s.oldest {
		s.progressAt = now
	}
	m.fragments[ack.Index].moveTo(nil)
	m.unacknowledged--
	if m.unacknowledged == 0 {
		s.complete(ack.Message, true)
	}
}

func (s *sender) onReply(reply *header, now time.Duration) {
	switch reply.Kind {
	case kindAck:
		s.onAck(reply, now)
	case kindGrant:
		s.onGrant(reply, now)
	}
	s.fillCwnd(now)
}

// The window halves once in a round trip, and collapses if no reply came since the last time.
func (s *sender) onLoss(f *fragment, now time.Duration) {
	f.moveTo(&s.lost)
	s.avoidUntil[f.Path] = now + pathRest
	if f.SentAt < s.recoveryAt.Microseconds() {
		return
	}
	s.recoveryAt = now
	s.ssthresh = max(s.cwnd/2, minCwnd)
	s.cwnd = s.ssthresh
	if s.backoff > 0 {
		s.cwnd = minCwnd
	}
	s.backoff = min(s.backoff+1, maxBackoff)
}

func (s *sender) lossTime() time.Duration {
	if s.inFlight.Len() == 0 {
		return never
	}
	rto := maxRTO
	if s.srtt > 0 {
		rto = s.srtt + 4*s.rttvar + rtoMargin
	}
	return first(&s.inFlight).sentAt() + max(rto, min(rto<<s.backoff, maxRTO))
}

// The time that a message spends behind others that make progress does not count.
func (s *sender) giveUpTime() time.Duration {
	if len(s.messages) == 0 {
		return never
	}
	return max(s.messages[s.oldest].postedAt, s.progressAt) + deadline
}

func (s *sender) onTimer(now time.Duration) {
	for s.giveUpTime() <= now {
		s.complete(s.oldest, false)
	}
	for s.lossTime() <= now {
		s.onLoss(first(&s.inFlight), now)
	}
	s.fillCwnd(now)
}

// The latest message in one slot of the window. It stays after delivery, to detect duplicates.
type reassembly struct {
	message uint64
	missing int
	pieces  [][]byte // nil after delivery
}

type receiver struct {
	token  uint64
	usedAt time.Duration
	slots  [window]*reassembly
}

func (r *receiver) reassemble(h *header, payload []byte, deliver func([]byte)) {
	slot := r.slots[h.Message%window]
	if slot == nil || slot.message < h.Message {
		slot = &reassembly{h.Message, int(h.Count), make([][]byte, h.Count)}
		r.slots[h.Message%window] = slot
	}
	if slot.message != h.Message || int(h.Index) >= len(slot.pieces) || slot.pieces[h.Index] != nil {
		return
	}
	slot.pieces[h.Index] = append([]byte{}, payload...)
	slot.missing--
	if slot.missing == 0 {
		deliver(bytes.Join(slot.pieces, nil))
		slot.pieces = nil
	}
}

type protocol struct {
	host
	port         uint16
	fragmentSize int
	replyPath    uint8
	senders      []*sender
	receivers    map[uint64]*receiver
}

func newProtocol(h host, port uint16, mtu int) *protocol {
	return &protocol{host: h, port: port, fragmentSize: mtu - ipAndUDP - headerSize,
		receivers: map[uint64]*receiver{}}
}

func (p *protocol) senderTo(peer netip.AddrPort) *sender {
	for _, s := range p.senders {
		if s.peer == peer {
			return s
		}
	}
	s := &sender{host: p.host, peer: peer, session: randomNumber(),
		messages: map[uint64]*message{}, cwnd: minCwnd, ssthresh: maxCwnd}
	p.senders = append(p.senders, s)
	return s
}

// send keeps data. It returns false if the window to that peer is full.
func (p *protocol) send(peer netip.AddrPort, id uint64, data []byte, now time.Duration) bool {
	return p.senderTo(peer).send(p.port, id, data, p.fragmentSize, now)
}

func (p *protocol) receiverOf(session uint64, now time.Duration) *receiver {
	if p.receivers[session] == nil {
		for old, r := range p.receivers {
			if now-r.usedAt > sessionLifetime {
				delete(p.receivers, old)
			}
		}
		p.receivers[session] = &receiver{token: randomNumber() | 1}
	}
	p.receivers[session].usedAt = now
	return p.receivers[session]
}

// The token keeps out packets that were meant for an earlier life of this receiver.
func (p *protocol) onData(ip netip.Addr, h *header, payload []byte, now time.Duration) {
	r := p.receiverOf(h.Session, now)
	reply := *h
	reply.Kind = kindGrant
	reply.Token = r.token
	if h.Token == r.token {
		reply.Kind = kindAck
		r.reassemble(h, payload, p.received)
	}
	p.transmit(p.replyPath, netip.AddrPortFrom(ip, h.Port), reply.encode(nil))
	p.replyPath = (p.replyPath + 1) % paths
}

func (p *protocol) onDatagram(ip netip.Addr, datagram []byte, now time.Duration) {
	var h header
	if !h.decode(datagram) {
		return
	}
	if h.Kind == kindData {
		p.onData(ip, &h, datagram[headerSize:], now)
		return
	}
	for _, s := range p.senders {
		if s.session == h.Session {
			s.onReply(&h, now)
		}
	}
}

// deadline returns when onTimer is next due, or never.
func (p *protocol) deadline() time.Duration {
	due := never
	for _, s := range p.senders {
		due = min(due, min(s.lossTime(), s.giveUpTime()))
	}
	return due
}

func (p *protocol) onTimer(now time.Duration) {
	for _, s := range p.senders {
		s.onTimer(now)
	}
}
