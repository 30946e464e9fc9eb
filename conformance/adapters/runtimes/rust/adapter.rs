//! srdlab's adapter protocol: one JSON request on each line of the standard input, and one reply on
//! each line of the standard output. The stack under test is in stack.rs.

mod stack;

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::mpsc::{self, Sender};

use stack::Stack;

const STATUS_SUCCESS: u32 = 0;
const STATUS_FAILED: u32 = 13;
const HEX: u32 = 16;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// What the stack reports, from any thread.
pub enum Event {
    Received(Vec<u8>),
    Completed { id: u64, has_arrived: bool },
}

impl Event {
    fn to_json(&self) -> String {
        match *self {
            Event::Received(ref data) => {
                let hex = to_hex(data);
                format!(r#"{{"event":"received","qp":0,"status":{STATUS_SUCCESS},"data":"{hex}"}}"#)
            }
            Event::Completed { id, has_arrived } => {
                let status = if has_arrived { STATUS_SUCCESS } else { STATUS_FAILED };
                format!(r#"{{"event":"completed","qp":0,"id":{id},"status":{status}}}"#)
            }
        }
    }
}

fn to_hex(data: &[u8]) -> String {
    let digits = data.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), HEX)).collect()
}

fn from_hex(text: &str) -> Outcome<Vec<u8>> {
    let pairs = text.as_bytes().chunks(2);
    pairs.map(|pair| Ok(u8::from_str_radix(std::str::from_utf8(pair)?, HEX)?)).collect()
}

/// Returns a member's value without its quotes. A search is enough, because the values that the
/// adapter reads have no escapes and their names occur only once in a request.
fn member<'a>(request: &'a str, name: &str) -> Outcome<&'a str> {
    let (_, rest) = request.split_once(&format!("\"{name}\":")).ok_or("a member is missing")?;
    let rest = rest.trim_start();
    let rest = rest.strip_prefix('"').unwrap_or(rest);
    Ok(rest.split(['"', ',', '}']).next().unwrap_or(rest))
}

fn hello() -> String {
    format!(
        concat!(
            r#""protocol":1,"profile":"service","clock":"wall","name":"{}","max_message":{},"#,
            r#""max_peers":{},"ipv4_only":{},"completions":"{}","#,
            r#""timers":{{"deadline":{},"idle":{},"rto_max":{},"latency":{},"#,
            r#""ack_delay":0,"rnr_min":0,"rnr_max":0}},"#
        ),
        stack::NAME,
        stack::MAX_MESSAGE,
        stack::MAX_PEERS,
        stack::IS_IPV4_ONLY,
        if stack::HAS_COMPLETIONS { "each" } else { "none" },
        stack::DEADLINE.as_nanos(),
        stack::IDLE.as_nanos(),
        stack::RTO_MAX.as_nanos(),
        stack::LATENCY.as_nanos()
    )
}

struct Adapter {
    events: Sender<Event>,
    stack: Option<Stack>,
    peers: BTreeMap<u64, SocketAddr>,
}

impl Adapter {
    /// Returns the members of the reply, each followed by a comma.
    fn carry_out(&mut self, request: &str) -> Outcome<String> {
        let number = |name| -> Outcome<u64> { Ok(member(request, name)?.parse()?) };
        let address = || -> Outcome<SocketAddr> { Ok(member(request, "address")?.parse()?) };
        match (member(request, "op")?, &mut self.stack) {
            ("hello", _) => Ok(hello()),
            ("configure", None) => {
                let mtu = number("mtu")?.try_into()?;
                self.stack = Some(Stack::open(address()?, mtu, self.events.clone())?);
                Ok(r#""number":0,"#.into())
            }
            ("connect", _) => {
                self.peers.insert(number("peer")?, address()?);
                Ok(String::new())
            }
            ("send", Some(stack)) => {
                let peer = *self.peers.get(&number("peer")?).ok_or("no such peer")?;
                let data = from_hex(member(request, "data")?)?;
                Ok(format!(r#""again":{},"#, !stack.send(peer, number("id")?, &data)))
            }
            ("advance", _) => Ok(format!(r#""now":{},"#, number("now")?)),
            ("reset", _) => {
                self.stack = None;
                self.peers.clear();
                Ok(String::new())
            }
            _ => Err("unexpected op".into()),
        }
    }
}

fn main() -> io::Result<()> {
    let (events, reported) = mpsc::channel();
    let mut adapter = Adapter { events, stack: None, peers: BTreeMap::new() };
    for request in io::stdin().lines() {
        let outcome = adapter.carry_out(&request?);
        let members =
            outcome.unwrap_or_else(|error| format!(r#""error":{:?},"#, error.to_string()));
        let events: Vec<String> = reported.try_iter().map(|event| event.to_json()).collect();
        let reply = format!("{{{members}\"events\":[{}]}}\n", events.join(","));
        io::stdout().write_all(reply.as_bytes())?;
    }
    Ok(())
}
