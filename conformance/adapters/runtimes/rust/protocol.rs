//! The example protocol: reliable, unordered messages over UDP. It has no sockets and no clock.
//! Times are in microseconds.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::size_of;
use std::net::{IpAddr, SocketAddr};

/// Source ports, which the network hashes to routes.
pub const PATHS: usize = 16;
pub const MAX_MESSAGE: usize = 1 << 20;
pub const DEADLINE: u64 = 2000 * MILLISECOND;
pub const MAX_RTO: u64 = 100 * MILLISECOND;
pub const NEVER: u64 = u64::MAX;

const MILLISECOND: u64 = 1000;
const IP_AND_UDP: usize = 48;
const CRC_SIZE: usize = 4;
const HEADER_SIZE: usize = 44;
const WINDOW: u64 = 1024; // messages, from the oldest that is unresolved
const MIN_CWND: f64 = 8.0; // packets
const MAX_CWND: f64 = 128.0;
const MAX_BACKOFF: u32 = 5;
const RTO_MARGIN: u64 = 5 * MILLISECOND;
const PATH_REST: u64 = 200 * MILLISECOND; // how long a path is avoided after a loss
const SESSION_LIFETIME: u64 = 60_000 * MILLISECOND; // how long a receiver keeps an unused session

// A reply repeats the header of the DATA that it answers.
const DATA: u8 = 0;
const ACK: u8 = 1;
const GRANT: u8 = 2; // the DATA was refused, and has to come with this token

const CRC_POLYNOMIAL: u32 = 0xedb8_8320;

pub trait Host {
    fn transmit(&mut self, path: usize, to: SocketAddr, datagram: &[u8]);
    fn random(&mut self) -> u64;
    fn received(&mut self, data: Vec<u8>);
    fn completed(&mut self, id: u64, has_arrived: bool);
}

fn crc32(data: &[u8]) -> [u8; CRC_SIZE] {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * CRC_POLYNOMIAL);
    let add = |crc: u32, &byte: &u8| (0..u8::BITS).fold(crc ^ u32::from(byte), shift);
    (!data.iter().fold(u32::MAX, add)).to_be_bytes()
}

fn take<T: TryFrom<u64>>(bytes: &mut &[u8]) -> Option<T> {
    let (field, rest) = bytes.split_at(size_of::<T>());
    *bytes = rest;
    field.iter().fold(0, |value, &byte| (value << u8::BITS) | u64::from(byte)).try_into().ok()
}

/// On the wire a packet is a CRC-32 of the rest, this header and the payload.
#[derive(Clone, Copy, Default)]
struct Header {
    kind: u8,
    path: u8,     // which of the sender's sockets the DATA left from
    port: u16,    // where the sender takes replies
    session: u64, // the sender's random number
    token: u64,   // the receiver's random number, or 0
    sent_at: u64,
    message: u64,
    index: u16, // of this fragment
    count: u16, // of the message's fragments
}

impl Header {
    fn encode(&self, payload: &[u8]) -> Vec<u8> {
        let body = [
            &[self.kind, self.path][..],
            &self.port.to_be_bytes(),
            &self.session.to_be_bytes(),
            &self.token.to_be_bytes(),
            &self.sent_at.to_be_bytes(),
            &self.message.to_be_bytes(),
            &self.index.to_be_bytes(),
            &self.count.to_be_bytes(),
            payload,
        ]
        .concat();
        [&crc32(&body)[..], &body].concat()
    }

    fn decode(datagram: &[u8]) -> Option<Header> {
        if datagram.len() < HEADER_SIZE || datagram[..CRC_SIZE] != crc32(&datagram[CRC_SIZE..]) {
            return None;
        }
        let bytes = &mut &datagram[CRC_SIZE..];
        Some(Header {
            kind: take(bytes)?,
            path: take(bytes)?,
            port: take(bytes)?,
            session: take(bytes)?,
            token: take(bytes)?,
            sent_at: take(bytes)?,
            message: take(bytes)?,
            index: take(bytes)?,
            count: take(bytes)?,
        })
    }
}

struct Fragment {
    header: Header,
    payload: Vec<u8>,
    turn: u64, // its key in the queue that holds it
}

struct Message {
    id: u64,
    posted_at: u64,
    unacknowledged: BTreeMap<u16, Fragment>,
}

/// The turn, message and index of some fragments. Turns only grow, so the oldest is first.
type Queue = BTreeSet<(u64, u64, u16)>;

fn pop(queue: &mut Queue) -> Option<(u64, u64, u16)> {
    let first = *queue.iter().next()?;
    queue.take(&first)
}

#[derive(Default)]
struct Sender {
    session: u64,
    token: u64,
    granted_at: u64,
    progress_at: u64, // of the oldest message
    next: u64,
    messages: BTreeMap<u64, Message>,
    turn: u64,
    unsent: Queue,
    in_flight: Queue,
    lost: Queue,
    srtt: u64, // 0 before the first sample
    rttvar: u64,
    backoff: u32,
    cwnd: f64,
    ssthresh: f64,
    recovery_at: u64,
    path: usize,
    avoid_until: [u64; PATHS],
}

impl Sender {
    fn new(session: u64) -> Sender {
        Sender { session, cwnd: MIN_CWND, ssthresh: MAX_CWND, ..Sender::default() }
    }

    fn oldest(&self) -> u64 {
        *self.messages.keys().next().unwrap_or(&self.next)
    }

    fn post(&mut self, port: u16, id: u64, pieces: &[&[u8]], now: u64) -> bool {
        if self.next - self.oldest() == WINDOW {
            return false;
        }
        // The receiver may soon forget the session, so ask for its token again.
        if self.messages.is_empty() && now - self.progress_at > SESSION_LIFETIME / 2 {
            self.token = 0;
        }
        let (session, message, count) = (self.session, self.next, pieces.len() as u16);
        let mut unacknowledged = BTreeMap::new();
        for (index, piece) in (0..count).zip(pieces) {
            let header =
                Header { kind: DATA, port, session, message, index, count, ..Header::default() };
            unacknowledged.insert(index, Fragment { header, payload: piece.to_vec(), turn: 0 });
            self.unsent.insert((0, message, index));
        }
        self.messages.insert(message, Message { id, posted_at: now, unacknowledged });
        self.next += 1;
        true
    }

    fn next_path(&mut self, now: u64) -> usize {
        // If all are to be avoided, this ends on the one after the last that was used.
        for _ in 0..=PATHS {
            self.path = (self.path + 1) % PATHS;
            if self.avoid_until[self.path] <= now {
                break;
            }
        }
        self.path
    }

    fn fill_cwnd(&mut self, host: &mut impl Host, peer: SocketAddr, now: u64) {
        while self.in_flight.len() < self.cwnd as usize {
            let (_, number, index) = match pop(&mut self.lost).or_else(|| pop(&mut self.unsent)) {
                Some(entry) => entry,
                None => return,
            };
            let path = self.next_path(now);
            let message = self.messages.get_mut(&number).expect("a queued message is unresolved");
            let fragment = message.unacknowledged.get_mut(&index).expect("so is its fragment");
            self.turn += 1;
            fragment.turn = self.turn;
            fragment.header.path = path as u8;
            fragment.header.token = self.token;
            fragment.header.sent_at = now;
            self.in_flight.insert((self.turn, number, index));
            host.transmit(path, peer, &fragment.header.encode(&fragment.payload));
        }
    }

    fn resolve(&mut self, fragment: &Fragment) {
        for queue in [&mut self.unsent, &mut self.in_flight, &mut self.lost] {
            queue.remove(&(fragment.turn, fragment.header.message, fragment.header.index));
        }
    }

    fn complete(&mut self, host: &mut impl Host, number: u64, has_arrived: bool) {
        if let Some(message) = self.messages.remove(&number) {
            message.unacknowledged.values().for_each(|fragment| self.resolve(fragment));
            host.completed(message.id, has_arrived);
        }
    }

    /// The estimator is that of RFC 6298.
    fn measure(&mut self, reply: &Header, now: u64) {
        let rtt = now.saturating_sub(reply.sent_at).max(1);
        if self.srtt == 0 {
            self.srtt = rtt;
            self.rttvar = rtt / 2;
        }
        self.rttvar = (3 * self.rttvar + self.srtt.abs_diff(rtt)) / 4;
        self.srtt = (7 * self.srtt + rtt) / 8;
        self.backoff = 0;
        self.avoid_until[usize::from(reply.path) % PATHS] = 0;
    }

    fn on_grant(&mut self, host: &mut impl Host, grant: &Header, now: u64) {
        if grant.token == self.token || grant.sent_at < self.granted_at {
            return;
        }
        // A second token means that the receiver has forgotten what it delivered.
        while self.token != 0 && !self.messages.is_empty() {
            self.complete(host, self.oldest(), false);
        }
        self.lost.append(&mut self.in_flight);
        self.token = grant.token;
        self.granted_at = now;
        self.progress_at = now;
        self.measure(grant, now);
    }

    fn on_ack(&mut self, host: &mut impl Host, ack: &Header, now: u64) {
        let message = self.messages.get_mut(&ack.message);
        match message.and_then(|message| message.unacknowledged.remove(&ack.index)) {
            Some(fragment) => self.resolve(&fragment),
            None => return,
        }
        self.measure(ack, now);
        self.cwnd += if self.cwnd < self.ssthresh { 1.0 } else { 1.0 / self.cwnd };
        self.cwnd = self.cwnd.min(MAX_CWND);
        if ack.message == self.oldest() {
            self.progress_at = now;
        }
        if self.messages[&ack.message].unacknowledged.is_empty() {
            self.complete(host, ack.message, true);
        }
    }

    fn first_in_flight(&self) -> Option<Header> {
        let (_, number, index) = self.in_flight.iter().next()?;
        Some(self.messages[number].unacknowledged[index].header)
    }

    /// The window halves once in a round trip, and collapses if no reply came since the last time.
    fn on_loss(&mut self, now: u64) {
        let header = self.first_in_flight().expect("only a packet in flight is lost");
        self.lost.extend(pop(&mut self.in_flight));
        self.avoid_until[usize::from(header.path)] = now + PATH_REST;
        if header.sent_at < self.recovery_at {
            return;
        }
        self.recovery_at = now;
        self.ssthresh = (self.cwnd / 2.0).max(MIN_CWND);
        self.cwnd = if self.backoff > 0 { MIN_CWND } else { self.ssthresh };
        self.backoff = (self.backoff + 1).min(MAX_BACKOFF);
    }

    fn loss_time(&self) -> u64 {
        let rto = if self.srtt > 0 { self.srtt + 4 * self.rttvar + RTO_MARGIN } else { MAX_RTO };
        let rto = rto.max(MAX_RTO.min(rto << self.backoff));
        self.first_in_flight().map_or(NEVER, |header| header.sent_at + rto)
    }

    /// The time that a message spends behind others that make progress does not count.
    fn give_up_time(&self) -> u64 {
        let oldest = self.messages.values().next();
        oldest.map_or(NEVER, |message| message.posted_at.max(self.progress_at) + DEADLINE)
    }
}

/// The latest message in one slot of the window. It stays after delivery, to detect duplicates.
struct Reassembly {
    message: u64,
    pieces: Option<BTreeMap<u16, Vec<u8>>>,
}

struct Receiver {
    token: u64,
    used_at: u64,
    slots: BTreeMap<u64, Reassembly>,
}

impl Receiver {
    /// Returns the message that this packet completes.
    fn reassemble(&mut self, header: &Header, payload: &[u8]) -> Option<Vec<u8>> {
        let empty = || Reassembly { message: header.message, pieces: Some(BTreeMap::new()) };
        let slot = self.slots.entry(header.message % WINDOW).or_insert_with(empty);
        if slot.message > header.message {
            return None;
        }
        if slot.message < header.message {
            *slot = empty();
        }
        let pieces = slot.pieces.as_mut()?;
        pieces.insert(header.index, payload.to_vec());
        if pieces.len() < header.count.into() {
            return None;
        }
        Some(slot.pieces.take()?.into_values().flatten().collect())
    }
}

pub struct Protocol<H> {
    host: H,
    port: u16,
    fragment_size: usize,
    reply_path: usize,
    senders: BTreeMap<SocketAddr, Sender>,
    receivers: BTreeMap<u64, Receiver>,
}

impl<H: Host> Protocol<H> {
    pub fn new(host: H, port: u16, mtu: usize) -> Self {
        Protocol {
            host,
            port,
            fragment_size: mtu - IP_AND_UDP - HEADER_SIZE,
            reply_path: 0,
            senders: BTreeMap::new(),
            receivers: BTreeMap::new(),
        }
    }

    /// Returns false if the window to that peer is full.
    pub fn send(&mut self, peer: SocketAddr, id: u64, data: &[u8], now: u64) -> bool {
        let sender = self.senders.entry(peer).or_insert_with(|| Sender::new(self.host.random()));
        let pieces =
            if data.is_empty() { vec![data] } else { data.chunks(self.fragment_size).collect() };
        let has_room = sender.post(self.port, id, &pieces, now);
        sender.fill_cwnd(&mut self.host, peer, now);
        has_room
    }

    pub fn on_datagram(&mut self, ip: IpAddr, datagram: &[u8], now: u64) {
        match Header::decode(datagram) {
            Some(header) if header.kind == DATA => {
                self.on_data(ip, &header, &datagram[HEADER_SIZE..], now)
            }
            Some(header) => self.on_reply(&header, now),
            None => {}
        }
    }

    /// Returns when `on_timer` is next due, or `NEVER`.
    pub fn deadline(&self) -> u64 {
        let times = self.senders.values().map(|each| each.loss_time().min(each.give_up_time()));
        times.min().unwrap_or(NEVER)
    }

    pub fn on_timer(&mut self, now: u64) {
        for (&peer, sender) in &mut self.senders {
            while sender.give_up_time() <= now {
                sender.complete(&mut self.host, sender.oldest(), false);
            }
            while sender.loss_time() <= now {
                sender.on_loss(now);
            }
            sender.fill_cwnd(&mut self.host, peer, now);
        }
    }

    fn on_reply(&mut self, reply: &Header, now: u64) {
        let found = self.senders.iter_mut().find(|(_, sender)| sender.session == reply.session);
        if let Some((&peer, sender)) = found {
            match reply.kind {
                ACK => sender.on_ack(&mut self.host, reply, now),
                GRANT => sender.on_grant(&mut self.host, reply, now),
                _ => {}
            }
            sender.fill_cwnd(&mut self.host, peer, now);
        }
    }

    /// The token keeps out packets that were meant for an earlier life of this receiver.
    fn on_data(&mut self, ip: IpAddr, header: &Header, payload: &[u8], now: u64) {
        if !self.receivers.contains_key(&header.session) {
            self.receivers.retain(|_, old| now - old.used_at <= SESSION_LIFETIME);
        }
        let receiver = self.receivers.entry(header.session).or_insert_with(|| Receiver {
            token: self.host.random() | 1,
            used_at: now,
            slots: BTreeMap::new(),
        });
        receiver.used_at = now;
        let mut reply = Header { kind: GRANT, token: receiver.token, ..*header };
        if header.token == receiver.token {
            reply.kind = ACK;
            if let Some(message) = receiver.reassemble(header, payload) {
                self.host.received(message);
            }
        }
        self.host.transmit(self.reply_path, SocketAddr::new(ip, header.port), &reply.encode(&[]));
        self.reply_path = (self.reply_path + 1) % PATHS;
    }
}
