/*
 * One SRD sender and one receiver, checked against the promise in ../README.md.
 *
 * Each atomic block is one event. There are no clocks: whatever a timer does
 * may happen at any moment, so the result holds for every choice of timers.
 * Each NO_... flag removes one safeguard; README.md lists them.
 */

#ifndef WRS
#define WRS 2           /* SEND WRs, numbered from 1 */
#endif
#ifndef TOKENS
#define TOKENS 2        /* contexts that the receiver may create */
#endif
#define OPENINGS 2      /* contexts that the sender may open */
#define PSNS 3          /* in each context; all start at 0, where they collide most */
#define WINDOW 2
#define RNR_RETRIES 1

/* bad_qp stands for every final rejection, and given_up for flushed, unresponsive and unreachable. */
mtype = { waiting, in_flight, success, rnr, bad_qp, reset, given_up, accepted };

#define BIT(n) (1 << (n))
#define HAS(set, n) (((set) & BIT(n)) != 0)
#define EACH(i, from, below) for (i : (from) .. (below) - 1)

hidden byte i, j;       /* loop counters, used only inside d_step */

/*
 * The network is the set of packets ever sent. Any of them may arrive at any
 * time, any number of times or never, which covers loss, duplication and
 * reordering. An ACK is kept as its separate verdicts, since a receiver may
 * put any selection of them in one packet.
 */
typedef PsnPackets {
    byte send[PSNS];    /* by the packet's floor: the WR that it carries, or 0 */
    byte acks           /* a set of verdicts */
}
typedef TokenPackets {
    byte grants;        /* the set of nonces that a GRANT of this token echoed */
    bool resets;
    byte ack_floor;     /* recorded only if the sender is going to misuse it */
    PsnPackets psn[PSNS]
}
byte opens;             /* a set of nonces */
TokenPackets net[TOKENS];

/* The sender. Only its newest context takes new PSNs: the others are RETIRED. */
mtype:phase = { OPENING, GRANTED, GONE };
typedef SenderContext {
    mtype:phase state;
    byte token;
    byte next_psn;
    byte unresolved[PSNS]   /* the WR that waits on each PSN, or 0 */
}
SenderContext tx[OPENINGS];
byte openings;

typedef WorkRequest {
    mtype status = waiting;
    byte retries;
    byte deliveries     /* seen by the assertions, never by the sender */
}
WorkRequest wr[WRS + 1];

/* The receiver, by token. */
typedef ReceiverContext {
    bool exists;
    byte nonce;
    byte floor;
    mtype verdict[PSNS]     /* 0 until the PSN is judged */
}
ReceiverContext rx[TOKENS];
byte tokens;

/* ---- The promise ---- */

#define PENDING(w) (wr[w].status == waiting || wr[w].status == in_flight)
#define REJECTED(w) (wr[w].status == rnr || wr[w].status == bad_qp)

/* The conditions are named so that a counterexample says which one it breaks. */
hidden byte completes_once, delivered_at_most_once, success_is_delivered,
    rejected_is_not_delivered, unresolved_is_answered, not_reached;
#define REQUIRE(name, condition) name = (condition); assert(name)

/* Outcomes for -DREACH=... */
#define Success(r) (r.status == success)
#define Rejection(r) (r.status == bad_qp)
#define RetrySucceeds(r) (r.status == success && r.retries > 0)
#define ResetYetDelivered(r) (r.status == reset && r.deliveries == 1)
#define CancelledYetDelivered(r) (r.status == given_up && r.deliveries == 1)

/* Checked at each completion and each delivery, which makes it "now or later". */
inline promise(w) {
    REQUIRE(delivered_at_most_once, wr[w].deliveries <= 1);
    REQUIRE(success_is_delivered, wr[w].status != success || wr[w].deliveries == 1);
    REQUIRE(rejected_is_not_delivered, !REJECTED(w) || wr[w].deliveries == 0);
#ifdef REACH
    /* A "counterexample" to this shows that the outcome can happen. */
    REQUIRE(not_reached, !(REACH(wr[w])))
#endif
}

inline complete(w, outcome) {
    REQUIRE(completes_once, PENDING(w));    /* SRD-WR-1 */
    wr[w].status = outcome;
    promise(w)
}

/* ---- The sender ---- */

/* The lowest unresolved PSN (SRD-SEQ-3, SRD-SEQ-4), written out for PSNS = 3. */
#define FLOOR(c) (tx[c].unresolved[0] -> 0 : (tx[c].unresolved[1] -> 1 : \
                 (tx[c].unresolved[2] -> 2 : tx[c].next_psn)))

#ifdef NO_FRESH_NONCE
#define NONCE(c) 0
#else
#define NONCE(c) (c)    /* SRD-CTX-2 */
#endif

#ifdef NO_FIRST_GRANT
#define TAKES_GRANT(c) (tx[c].state == OPENING || tx[c].state == GRANTED)
#else
#define TAKES_GRANT(c) (tx[c].state == OPENING)     /* SRD-CTX-4 */
#endif

#ifdef NO_TOKEN_CHECK
#define TAKES_REPLY(c, t) (tx[c].state == GRANTED)
#else
#define TAKES_REPLY(c, t) (tx[c].state == GRANTED && tx[c].token == t)  /* SRD-CTX-5 */
#endif

#ifdef NO_WINDOW
#define IN_WINDOW(p, floor) true
#else
#define IN_WINDOW(p, floor) (p < floor + WINDOW)    /* SRD-SEQ-5, and step 5 */
#endif

inline transmit(c, p) {
#ifdef NO_HONEST_FLOOR
    net[tx[c].token].psn[p].send[p] = tx[c].unresolved[p]
#else
    net[tx[c].token].psn[p].send[FLOOR(c)] = tx[c].unresolved[p]
#endif
}

/* SRD-SEQ-10: the first verdict resolves the PSN, so later ones find nothing to act on. */
inline take_verdict(c, p, v) {
    i = tx[c].unresolved[p];
    tx[c].unresolved[p] = 0;
    if
    :: v == accepted -> complete(i, success)        /* SRD-WR-2 */
    :: v == rnr && wr[i].retries < RNR_RETRIES ->   /* SRD-RNR-1: it will take a new PSN */
        wr[i].retries++;
        wr[i].status = waiting
    :: else -> complete(i, v)                       /* SRD-WR-3 */
    fi
}

#define NEWEST (openings - 1)

/* WRs are interchangeable, so starting them in order of number loses no behaviour. */
#define STARTED(w) (wr[w].status != waiting || wr[w].retries > 0)
#define MAY_START(w) (w == 1 || STARTED(w) || STARTED(w - 1))

proctype work_request(byte w) {
end: do
    /* Open a context. That retires the one before, which a sender may do at any time. */
    :: d_step { wr[w].status == waiting && openings < OPENINGS ->
        tx[openings].state = OPENING;
        opens = opens | BIT(NONCE(openings));
        openings++
    }
    /* First transmission, or an RNR retry: SRD-CTX-1, SRD-SEQ-1. */
    :: d_step { wr[w].status == waiting && MAY_START(w) &&
                openings > 0 && tx[NEWEST].state == GRANTED &&
                tx[NEWEST].next_psn < PSNS && IN_WINDOW(tx[NEWEST].next_psn, FLOOR(NEWEST)) ->
        wr[w].status = in_flight;
        tx[NEWEST].unresolved[tx[NEWEST].next_psn] = w;
        transmit(NEWEST, tx[NEWEST].next_psn);
        tx[NEWEST].next_psn++
    }
    /* A flush (SRD-WR-8) or a deadline (SRD-SEQ-8). Packets already sent stay in the network. */
    :: d_step { PENDING(w) && MAY_START(w) ->
#ifndef NO_GIVE_UP
        EACH(i, 0, OPENINGS) {
            EACH(j, 0, PSNS) {
                if
                :: tx[i].unresolved[j] == w -> tx[i].unresolved[j] = 0
                :: else
                fi
            }
        }
#endif
        complete(w, given_up)
    }
    od
}

/* What context c does with a GRANT or RESET that bears token t. */
proctype sender_context(byte c, t) {
end: do
    :: d_step { TAKES_GRANT(c) && HAS(net[t].grants, NONCE(c)) ->
        tx[c].state = GRANTED;
        tx[c].token = t
    }
    /* SRD-CTX-6. A waiting WR has no PSN here, so it is spared: SRD-CTX-7. */
    :: d_step { TAKES_REPLY(c, t) && net[t].resets ->
        EACH(j, 0, PSNS) {
            i = tx[c].unresolved[j];
            tx[c].unresolved[j] = 0;
            if
#ifdef NO_FAIL_ON_RESET
            :: i -> wr[i].status = waiting
#else
            :: i -> complete(i, reset)
#endif
            :: else
            fi
        }
        tx[c].state = GONE
    }
    od
}

#define ACKED(t, p, v) (TAKES_REPLY(c, t) && HAS(net[t].psn[p].acks, v))

/* The life of PSN p of context c. Once it is resolved nothing more is sent: SRD-SEQ-6. */
proctype sender_psn(byte c, p) {
    byte t;
end: do
    :: d_step { tx[c].unresolved[p] -> transmit(c, p) }     /* SRD-SEQ-2, with the current floor */
    :: atomic { tx[c].unresolved[p] ->
        select(t : 0 .. TOKENS - 1);
        if
        :: d_step { ACKED(t, p, accepted) -> take_verdict(c, p, accepted) }
        :: d_step { ACKED(t, p, rnr) -> take_verdict(c, p, rnr) }
        :: d_step { ACKED(t, p, bad_qp) -> take_verdict(c, p, bad_qp) }
#ifdef NO_SILENT_FLOOR
        :: d_step { TAKES_REPLY(c, t) && p < net[t].ack_floor -> take_verdict(c, p, accepted) }
#endif
        :: else
        fi;
        t = 0
    }
    od
}

/* ---- The receiver ---- */

inline forget_verdicts(t, below) {
    EACH(i, 0, below) { rx[t].verdict[i] = 0 }
    skip    /* a d_step cannot end in a loop */
}

#ifdef NO_FRESH_TOKEN
#define NEW_TOKEN(n) (n)
#else
#define NEW_TOKEN(n) tokens     /* SRD-CTX-11 */
#endif

proctype receiver_open(byte n) {
end: do
    :: d_step { HAS(opens, n) ->
        j = TOKENS;
        EACH(i, 0, TOKENS) {
            if
            :: rx[i].exists && rx[i].nonce == n -> j = i
            :: else
            fi
        }
        if
        :: j < TOKENS ->    /* SRD-CTX-10: the same GRANT, which the network already holds */
#ifdef NO_STABLE_REOPEN
            forget_verdicts(j, PSNS);
#endif
            skip
        :: j == TOKENS && tokens < TOKENS ->    /* SRD-CTX-9 */
            j = NEW_TOKEN(n);
            tokens++;
            rx[j].exists = true;
            rx[j].nonce = n;
            net[j].grants = net[j].grants | BIT(n)
        :: else
        fi
    }
    od
}

/* Expiry or eviction, however early. A restart is this for every context. */
proctype receiver_expiry(byte t) {
end: do
    :: d_step { rx[t].exists ->
        rx[t].exists = false;
        rx[t].nonce = 0;
        rx[t].floor = 0;
        forget_verdicts(t, PSNS)
    }
    od
}

#ifdef NO_EXACT_RANGES
#define JOINS_RANGE(v, trigger) (v == trigger || (v != 0 && trigger == accepted))
#else
#define JOINS_RANGE(v, trigger) (v == trigger)      /* SRD-ACK-3, SRD-ACK-4 */
#endif

/* SRD-ACK-1: the trigger's verdict, and a range that runs down from it. */
inline acknowledge(t, p) {
    i = p;
    do
    :: i > rx[t].floor && JOINS_RANGE(rx[t].verdict[i - 1], rx[t].verdict[p]) -> i--
    :: else -> break
    od;
    EACH(j, i, p + 1) { net[t].psn[j].acks = net[t].psn[j].acks | BIT(rx[t].verdict[p]) }
#ifdef NO_SILENT_FLOOR
    net[t].ack_floor = rx[t].floor;
#endif
    skip
}

/* The steps of ../reliability.md for a SEND with floor f. v is what steps 7 to 14 would say now. */
inline receive(t, p, f, v) {
#ifdef NO_HANDSHAKE
    rx[t].exists = true;
#endif
    if
    :: !rx[t].exists -> net[t].resets = true        /* step 3: SRD-CTX-14 */
    :: else ->
        if
#ifdef NO_RISING_FLOOR
        :: f != rx[t].floor ->
#else
        :: f > rx[t].floor ->                       /* step 4: SRD-RCV-1 */
#endif
            rx[t].floor = f;
            forget_verdicts(t, f)
        :: else
        fi;
        if
#ifndef NO_DISCARD
        :: p < rx[t].floor || !IN_WINDOW(p, rx[t].floor) ->     /* step 5: SRD-RCV-2 */
#ifndef PROMISE_ONLY
            /* Only here does a SEND draw no reply. A WR that waited on it would be stuck. */
            EACH(i, 0, OPENINGS) {
                REQUIRE(unresolved_is_answered, tx[i].token != t || !tx[i].unresolved[p])
            }
#endif
            skip
#endif
        :: else ->
            if
#ifndef NO_ONE_VERDICT
            :: rx[t].verdict[p]                     /* step 6: SRD-ACK-2 */
#endif
            :: else ->
                rx[t].verdict[p] = v;
                j = net[t].psn[p].send[f];
                wr[j].deliveries = wr[j].deliveries + (v == accepted);  /* SRD-RCV-7 */
                promise(j)
            fi;
            acknowledge(t, p)
        fi
    fi
}

/* Arrivals of one SEND. The application may post a buffer or destroy its QP between any two. */
proctype receiver_send(byte t, p, f) {
    mtype v;
end: do
    :: atomic { net[t].psn[p].send[f] ->
        if
        :: v = accepted
        :: v = rnr
        :: v = bad_qp
        fi;
        d_step { receive(t, p, f, v); v = 0 }
    }
    od
}

init {
    byte a, b, c;
    atomic {
        EACH(a, 1, WRS + 1) { run work_request(a) }
        EACH(a, 0, OPENINGS) {
            run receiver_open(a);
            EACH(b, 0, TOKENS) { run sender_context(a, b) }
            EACH(b, 0, PSNS) { run sender_psn(a, b) }
        }
        EACH(a, 0, TOKENS) {
            run receiver_expiry(a);
            EACH(b, 0, PSNS) {
                EACH(c, 0, b + 1) { run receiver_send(a, b, c) }
            }
        }
    }
}
