//! REPLACE THIS FILE to test your own stack, and delete protocol.rs. The adapter uses only what is
//! public here, and drops the stack at a reset.
//!
//! It runs the example protocol on two threads, one for the socket and one for the timer.

#[path = "protocol.rs"]
mod protocol;

use std::fs::File;
use std::io::{self, Read};
use std::net::{SocketAddr, UdpSocket};
use std::os::raw::c_int;
use std::os::unix::io::AsRawFd;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::Event;
use protocol::{Host, Protocol, NEVER, PATHS};

// What the stack declares to srdlab, which scales its tests by these values.
pub const NAME: &str = "example in Rust";
pub const MAX_MESSAGE: usize = protocol::MAX_MESSAGE;
pub const MAX_PEERS: usize = 256;
pub const IS_IPV4_ONLY: bool = false;
/// Whether it reports the outcome of each message.
pub const HAS_COMPLETIONS: bool = true;
/// It keeps trying for at least this long.
pub const DEADLINE: Duration = Duration::from_micros(protocol::DEADLINE);
/// After this long it has given up, and has said so.
pub const IDLE: Duration = DEADLINE.saturating_mul(2);
/// The ceiling of its retransmission back-off.
pub const RTO_MAX: Duration = Duration::from_micros(protocol::MAX_RTO);
/// How long it may take to act.
pub const LATENCY: Duration = Duration::from_millis(5);

const MAX_DATAGRAM: usize = 65535;
const SHUT_RD: c_int = 0;

extern "C" {
    // The standard library has no way to wake a thread that reads a UDP socket.
    fn shutdown(socket: c_int, how: c_int) -> c_int;
}

pub struct Stack {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

impl Stack {
    /// Starts the stack at that address. `mtu` is the size of the largest IP packet, with its
    /// headers.
    pub fn open(address: SocketAddr, mtu: usize, events: Sender<Event>) -> io::Result<Stack> {
        let mut sockets = vec![UdpSocket::bind(address)?];
        while sockets.len() < PATHS {
            sockets.push(UdpSocket::bind((address.ip(), 0))?);
        }
        let socket = sockets[0].try_clone()?;
        let host = System { sockets, events, random: File::open("/dev/urandom")? };
        let protocol = Protocol::new(host, address.port(), mtu);
        let state = Mutex::new(State { protocol, wake_at: NEVER, is_closed: false });
        let shared =
            Arc::new(Shared { socket, opened_at: Instant::now(), state, changed: Condvar::new() });
        let threads = [Shared::receive, Shared::keep_time].map(|run| {
            let shared = Arc::clone(&shared);
            thread::spawn(move || run(&shared))
        });
        Ok(Stack { shared, threads: threads.into() })
    }

    /// Returns false if the stack has no room for the message now.
    pub fn send(&mut self, peer: SocketAddr, id: u64, data: &[u8]) -> bool {
        let mut state = self.shared.state.lock().unwrap();
        let has_room = state.protocol.send(peer, id, data, self.shared.now());
        self.shared.hasten_timer(&state);
        has_room
    }
}

/// Stops the stack without telling its peers, and frees its ports.
impl Drop for Stack {
    fn drop(&mut self) {
        self.shared.state.lock().unwrap().is_closed = true;
        self.shared.changed.notify_one();
        // SAFETY: the descriptor is open, and the call touches no memory.
        unsafe { shutdown(self.shared.socket.as_raw_fd(), SHUT_RD) };
        for thread in self.threads.drain(..) {
            thread.join().unwrap();
        }
    }
}

struct Shared {
    socket: UdpSocket, // the one with the service port
    opened_at: Instant,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    protocol: Protocol<System>,
    wake_at: u64,
    is_closed: bool,
}

impl Shared {
    fn now(&self) -> u64 {
        self.opened_at.elapsed().as_micros() as u64
    }

    fn hasten_timer(&self, state: &State) {
        if state.protocol.deadline() < state.wake_at {
            self.changed.notify_one();
        }
    }

    fn receive(&self) {
        let mut buffer = vec![0; MAX_DATAGRAM];
        loop {
            // After a shutdown there is no source, for which `recv_from` would panic.
            let waited = self.socket.peek(&mut []);
            let mut state = self.state.lock().unwrap();
            if state.is_closed {
                return;
            }
            // An error of a UDP socket passes.
            if let Ok((size, source)) = waited.and_then(|_| self.socket.recv_from(&mut buffer)) {
                state.protocol.on_datagram(source.ip(), &buffer[..size], self.now());
                self.hasten_timer(&state);
            }
        }
    }

    fn keep_time(&self) {
        let mut state = self.state.lock().unwrap();
        while !state.is_closed {
            let now = self.now();
            state.protocol.on_timer(now);
            state.wake_at = state.protocol.deadline();
            state = if state.wake_at == NEVER {
                self.changed.wait(state).unwrap()
            } else {
                let timeout = Duration::from_micros(state.wake_at.saturating_sub(now));
                self.changed.wait_timeout(state, timeout).unwrap().0
            };
        }
    }
}

struct System {
    sockets: Vec<UdpSocket>,
    events: Sender<Event>,
    random: File,
}

impl Host for System {
    /// A datagram that the socket refuses is lost like any other.
    fn transmit(&mut self, path: usize, to: SocketAddr, datagram: &[u8]) {
        let _ = self.sockets[path].send_to(datagram, to);
    }

    fn random(&mut self) -> u64 {
        let mut bytes = [0; 8];
        self.random.read_exact(&mut bytes).expect("/dev/urandom gives bytes");
        u64::from_ne_bytes(bytes)
    }

    fn received(&mut self, data: Vec<u8>) {
        let _ = self.events.send(Event::Received(data));
    }

    fn completed(&mut self, id: u64, has_arrived: bool) {
        let _ = self.events.send(Event::Completed { id, has_arrived });
    }
}
