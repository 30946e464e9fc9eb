/*
 * One requester and one responder of ../stateless.md, checked against the promise in ../README.md.
 *
 * Each atomic block is one event. The responder's clock ticks at any moment, and the requester
 * picks any lease, so the result holds for every drift and every choice of timers.
 * Each NO_... flag removes one safeguard; README.md lists them.
 */

#ifndef WRS
#define WRS 1           /* WRITEs, all to the same place */
#endif
#ifndef PACKETS
#define PACKETS 2       /* in each WRITE */
#endif
#ifndef LAST_TICK
#define LAST_TICK 2     /* the clock runs from 0 to this */
#endif
#define OPENINGS 2      /* contexts that the requester may open; the number is also the nonce */
#define BOOTS 2
#define TOKENS (OPENINGS * BOOTS)
#define PSNS (WRS * PACKETS)    /* in each context; all start at 0, where they collide most */

/* bad_rkey stands for every rejection, and failed for every status that promises nothing. */
mtype = { waiting, in_flight, success, failed, bad_rkey, expired, accepted };

#define BIT(n) (1 << (n))
#define HAS(set, n) (((set) & BIT(n)) != 0)
#define ADD(set, n) set = set | BIT(n)
#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define EACH(i, from, below) for (i : (from) .. (below) - 1)

hidden byte i, j;       /* scratch, used only inside d_step */

/* The responder. This is all that it knows. */
byte boot;
byte clock;

/* The keyed hashes, for nonce n in boot b. */
#ifdef NO_FRESH_KEY
#define KEY(b) 0
#else
#define KEY(b) (b)      /* SRD-STL-3, SRD-STL-5 */
#endif
#ifdef NO_FRESH_TOKEN
#define TOKEN(n, b) KEY(b)
#else
#define TOKEN(n, b) ((n) * BOOTS + KEY(b))      /* SRD-STL-3 */
#endif

/*
 * The network is the set of packets ever sent. Any of them may arrive at any
 * time, any number of times or never, which covers loss, duplication and
 * reordering. A reply's verdict and its clock travel separately, and a `clock` or
 * an `expires` stands for the lower ones too. Both only add to what can happen.
 */
typedef Requests {
    byte owner;             /* the WRITE */
    byte packet;
    byte expires[BOOTS]     /* the highest, by the boot whose token and cookie the copies bear; 0 if none */
}
typedef Replies {
    byte clock;             /* the highest in a GRANT, STATELESS_REPLY or CLOCK */
    byte verdicts[PSNS]     /* sets */
}
Requests requests[OPENINGS * PSNS];
Replies replies[TOKENS];
byte grants[OPENINGS];      /* by nonce: the set of boots that answered */
#define REQUEST(c, p) requests[(c) * PSNS + (p)]

/* The requester. Only its newest context takes new WRITEs: the other is retired. */
mtype:phase = { OPENING, GRANTED, GONE };
typedef Context {
    mtype:phase state;
    byte granted_in;        /* the boot whose token and cookie it holds */
    byte clock;             /* the highest seen */
    byte next_psn;
    byte unresolved         /* a set of PSNs */
}
Context tx[OPENINGS];
byte openings;

typedef WorkRequest {
    mtype status = waiting;
    byte context;
    byte sent;              /* packets that have a PSN */
    byte unresolved;        /* how many of them have no verdict */
    bool rejected;
    byte lease;             /* the clock that it waits for */
    bool resent;            /* recorded only if the requester is going to misuse it */
    /* The rest is seen by the assertions, never by the requester. */
    bool met_expired;
    bool follows;           /* it began after the one before had a status that promises something */
    byte placed[BOOTS]      /* sets of packets */
}
WorkRequest wr[WRS];
byte memory[PACKETS];       /* which WRITE wrote last; it outlives a restart, as the worst case */

/*
 * To keep the search small, packets that can never have an effect again are not stored.
 * KEEP_ALL stores them, as it must when a flag gives them one.
 */
#if defined(NO_FRESH_KEY) || defined(NO_FRESH_TOKEN) || defined(NO_FIRST_GRANT) || defined(NO_CLOCK_CHECK)
#define KEEP_ALL
#endif
#ifdef KEEP_ALL
#define HEEDS(c, b) true
#define AWAITS(c, p) true
#define DISCARD(packet) skip
#else
#define HEEDS(c, b) (tx[c].state == OPENING || (tx[c].state == GRANTED && tx[c].granted_in == b))
#define AWAITS(c, p) HAS(tx[c].unresolved, p)
#define DISCARD(packet) packet = 0
#endif

/* ---- The promise ---- */

#define PROMISED(w) (wr[w].status == success || wr[w].status == bad_rkey)
#define WHOLE(w, b) (wr[w].placed[b] == BIT(PACKETS) - 1)

/* The conditions are named so that a counterexample says which one it breaks. */
hidden byte success_is_placed, success_is_not_written_again, rejected_places_nothing_later,
    later_write_stays, not_reached;
#define REQUIRE(name, condition) name = (condition); assert(name)

/* Outcomes for -DREACH=... */
#define Success(r) (r.status == success)
#define Rejection(r) (r.status == bad_rkey)
#define ExpiredThenSuccess(r) (r.status == success && r.met_expired)
#define RejectedYetPlaced(r) (r.status == bad_rkey && r.placed[0] == BIT(PACKETS) - 1)
#define SecondSuccess(r) (r.status == success && r.follows)

inline check_memory() {
    EACH(j, 0, PACKETS) {
        REQUIRE(later_write_stays,
                wr[WRS - 1].status != success || !wr[WRS - 1].follows || memory[j] == WRS - 1)
    }
    skip    /* a d_step cannot end in a loop */
}

inline place(w, k) {
#ifndef MEMORY_ONLY     /* these two would hide later_write_stays, which follows from them */
    REQUIRE(success_is_not_written_again, wr[w].status != success);
    REQUIRE(rejected_places_nothing_later, wr[w].status != bad_rkey);
#endif
    if
    :: wr[w].status != failed -> ADD(wr[w].placed[boot], k)
    :: else
    fi;
    memory[k] = w;
    check_memory()
}

/* ---- The requester ---- */

#define CTX tx[wr[w].context]
#define OWN_TOKEN(c) TOKEN(c, tx[c].granted_in)

/* Drops what the requester knows of a WRITE. Packets already sent stay in the network. */
inline forget(w) {
    EACH(j, 0, PSNS) {
        if
        :: j < CTX.next_psn && REQUEST(wr[w].context, j).owner == w ->
            CTX.unresolved = CTX.unresolved & ~BIT(j);
            DISCARD(replies[OWN_TOKEN(wr[w].context)].verdicts[j])
        :: else
        fi
    }
    wr[w].context = 0;
    wr[w].sent = 0;
    wr[w].unresolved = 0;
    wr[w].rejected = false;
    wr[w].lease = 0
}

inline complete(w, outcome) {
    wr[w].status = outcome;
    forget(w);
    REQUIRE(success_is_placed, wr[w].status != success || WHOLE(w, 0) || WHOLE(w, 1));
#ifdef REACH
    /* A "counterexample" to this shows that the outcome can happen. */
    REQUIRE(not_reached, !(REACH(wr[w])));
#endif
    wr[w].placed[0] = 0;
    wr[w].placed[1] = 0;
    check_memory()
}

/* Sends PSN p of context c, which belongs to WRITE w, with an `expires` of e. */
inline transmit(w, c, p, e) {
    REQUEST(c, p).expires[tx[c].granted_in] = MAX(REQUEST(c, p).expires[tx[c].granted_in], e);
    if
    :: tx[c].granted_in < boot -> DISCARD(REQUEST(c, p).expires[tx[c].granted_in])
    :: else
    fi;
#if defined(NO_EARLIER_LEASES)
    wr[w].lease = e
#elif defined(NO_LATER_LEASES)
    wr[w].lease = (wr[w].lease -> wr[w].lease : e)
#else
    wr[w].lease = MAX(wr[w].lease, e)       /* SRD-STL-12 */
#endif
}

#define LEASES_OVER (CTX.clock >= wr[w].lease)      /* SRD-STL-12 */

#if defined(NO_LEASE)
#define MAY_SUCCEED true
#elif defined(NO_WAIT_IF_ANSWERED)
#define MAY_SUCCEED (LEASES_OVER || !wr[w].resent)  /* one copy of each packet, and each is answered */
#else
#define MAY_SUCCEED LEASES_OVER
#endif

#if defined(NO_LEASE) || defined(NO_WAIT_IF_REJECTED)
#define MAY_REJECT true
#else
#define MAY_REJECT LEASES_OVER
#endif

#define NEWEST (openings - 1)
#define ANSWERED (wr[w].status == in_flight && wr[w].unresolved == 0)

proctype work_request(byte w) {
    byte e;
end: do
    /* Open a context. That retires the one before, which a requester may do at any time. */
    :: d_step { wr[w].status == waiting && openings < OPENINGS && (openings == 0 || tx[NEWEST].state != OPENING) ->
        tx[openings].state = OPENING;
        openings++
    }
    /* WRITEs are interchangeable, so starting them in order of number loses no behaviour. */
    :: d_step { wr[w].status == waiting && (w == 0 || wr[w - 1].status != waiting) &&
                openings > 0 && tx[NEWEST].state == GRANTED ->
        wr[w].status = in_flight;
        wr[w].context = NEWEST;
        wr[w].follows = w > 0 && PROMISED(w - 1) && (w == 1 || wr[w - 1].follows)
    }
    /* A packet's first transmission. */
    :: atomic { wr[w].status == in_flight && wr[w].sent < PACKETS && CTX.state == GRANTED ->
        select(e : 1 .. LAST_TICK);
        d_step {
            i = wr[w].context;
            j = CTX.next_psn;
            REQUEST(i, j).owner = w;
            REQUEST(i, j).packet = wr[w].sent;
            transmit(w, i, j, e);
            ADD(CTX.unresolved, j);
            CTX.next_psn++;
            wr[w].sent++;
            wr[w].unresolved++;
            e = 0
        }
    }
    /* SRD-STL-14, with SRD-WR-2 and SRD-RDMA-4. */
    :: d_step { ANSWERED && !wr[w].rejected && wr[w].sent == PACKETS && MAY_SUCCEED -> complete(w, success) }
    :: d_step { ANSWERED && wr[w].rejected && MAY_REJECT -> complete(w, bad_rkey) }
    /* A flush, a deadline, the end of its context (SRD-STL-15), or the requester's restart. */
    :: d_step { wr[w].status == in_flight -> complete(w, failed) }
#ifdef NO_FIXED_CONTEXT
    /* What version 1 allows: a second start when no PSN is unresolved. */
    :: d_step { ANSWERED && CTX.state == GONE ->
        forget(w);
        wr[w].status = waiting
    }
#endif
    od
}

#ifdef NO_FIRST_GRANT
#define TAKES_GRANT(c) (tx[c].state == OPENING || tx[c].state == GRANTED)
#else
#define TAKES_GRANT(c) (tx[c].state == OPENING)     /* SRD-CTX-4 */
#endif

#ifdef NO_CLOCK_CHECK
#define TAKES_CLOCK(c, t) true
#else
#define TAKES_CLOCK(c, t) (t == OWN_TOKEN(c))       /* SRD-STL-12 */
#endif

inline take_grant(b) {
    tx[c].state = GRANTED;
    tx[c].granted_in = b;
    DISCARD(grants[c]);
    DISCARD(replies[TOKEN(c, 1 - b)].clock)
}

proctype context(byte c) {
    byte t;
end: do
    :: d_step { TAKES_GRANT(c) && HAS(grants[c], 0) -> take_grant(0) }
    :: d_step { TAKES_GRANT(c) && HAS(grants[c], 1) -> take_grant(1) }
    :: atomic { tx[c].state == GRANTED ->
        select(t : 0 .. TOKENS - 1);
        d_step {
            if
            :: TAKES_CLOCK(c, t) && tx[c].clock < replies[t].clock -> tx[c].clock++
            :: else
            fi;
            t = 0
        }
    }
#ifdef NO_PEER_CLOCK
    /* The requester counts the time that passes on its own clock. */
    :: d_step { tx[c].state == GRANTED && tx[c].clock < LAST_TICK -> tx[c].clock++ }
#endif
    /* A RESET may come at any moment, with or without cause. So may the requester's restart. */
    :: d_step { tx[c].state == GRANTED ->
        EACH(j, 0, PSNS) { DISCARD(replies[OWN_TOKEN(c)].verdicts[j]) }
        DISCARD(replies[OWN_TOKEN(c)].clock);
        tx[c].state = GONE;
        tx[c].granted_in = 0;
        tx[c].clock = 0;
        tx[c].unresolved = 0
    }
    od
}

#define OWNER REQUEST(c, p).owner
#define UNRESOLVED HAS(tx[c].unresolved, p)
#define REPLIED(v) (UNRESOLVED && HAS(replies[OWN_TOKEN(c)].verdicts[p], v))    /* SRD-CTX-5 */

/* SRD-SEQ-10: the first verdict resolves the PSN, whatever other copies are told. */
inline resolve() {
    tx[c].unresolved = tx[c].unresolved & ~BIT(p);
    DISCARD(replies[OWN_TOKEN(c)].verdicts[p]);
    wr[OWNER].unresolved--
}

/* The life of PSN p of context c. Once it is resolved nothing more is sent: SRD-SEQ-6. */
proctype psn(byte c, p) {
    byte e;
end: do
    :: atomic { UNRESOLVED ->
        select(e : 1 .. LAST_TICK);
        d_step {
            i = OWNER;
            transmit(i, c, p, e);
#ifdef NO_WAIT_IF_ANSWERED
            wr[OWNER].resent = true;
#endif
            e = 0
        }
    }
    :: d_step { REPLIED(accepted) -> resolve() }
    :: d_step { REPLIED(bad_rkey) -> resolve(); wr[OWNER].rejected = true }
#ifdef REACH
    /* SRD-STL-13: it only prompts a retransmission, which may happen at any time anyway. */
    :: d_step { REPLIED(expired) -> wr[OWNER].met_expired = true }
#endif
    od
}

/* ---- The responder ---- */

inline send_clock() {
    i = TOKEN(c, b);
    replies[i].clock = (HEEDS(c, b) -> MAX(replies[i].clock, clock) : 0)
}

proctype responder_clock() {
end: do
    :: d_step { clock < LAST_TICK -> clock++ }
#ifdef NO_RISING_CLOCK
    :: d_step { clock > 0 -> clock-- }      /* against SRD-STL-7 */
#endif
    /* A restart. The clock can tick before anything else happens, so it starts anywhere. */
    :: d_step { boot < BOOTS - 1 ->
        EACH(j, 0, OPENINGS * PSNS) { DISCARD(requests[j].expires[boot]) }
        boot++;
        clock = 0
    }
    od
}

/* Step 1. A cookie that has grown too old has the effect of a loss and a RESET. */
#define VALID(b) (KEY(b) == KEY(boot))

/* Arrivals of an OPEN and of a PROBE, which the requester may send at any time. */
proctype responder_clocks(byte c, b) {
end: do
    :: d_step { TAKES_GRANT(c) && b == boot -> ADD(grants[c], b); send_clock() }
    :: d_step { tx[c].state == GRANTED && tx[c].granted_in == b && VALID(b) -> send_clock() }
    od
}

#if defined(NO_LEASE)
#define EXPIRED(e) false
#elif defined(NO_EXACT_EXPIRY)
#define EXPIRED(e) (clock > e)
#else
#define EXPIRED(e) (clock >= e)     /* step 3: SRD-STL-8 */
#endif

#define EXPIRES REQUEST(c, p).expires[b]
#define ARRIVES (EXPIRES > 0 && VALID(b))

inline reply(v) {
    if
    :: AWAITS(c, p) -> ADD(replies[TOKEN(c, b)].verdicts[p], v)
    :: else
    fi;
    send_clock()
}

inline accept() {
    i = OWNER;
    j = REQUEST(c, p).packet;
    place(i, j);
    reply(accepted)
}

/* Arrivals of one STATELESS_WRITE. The region's rights may change between any two. */
proctype responder_write(byte c, p, b) {
end: do
#ifdef REACH
    :: d_step { ARRIVES && EXPIRED(EXPIRES) -> reply(expired) }   /* otherwise it says no more than a CLOCK */
#endif
    :: d_step { ARRIVES && !EXPIRED(EXPIRES) -> reply(bad_rkey) }
#ifdef NO_ATOMIC_PLACING
    :: ARRIVES && !EXPIRED(EXPIRES) ->
        d_step {
            if
            :: VALID(b) -> accept()
            :: else
            fi
        }
#else
    :: d_step { ARRIVES && !EXPIRED(EXPIRES) -> accept() }
#endif
    od
}

init {
    byte c, p, b;
    atomic {
        run responder_clock();
        EACH(c, 0, WRS) { run work_request(c) }
        EACH(c, 0, OPENINGS) {
            run context(c);
            EACH(b, 0, BOOTS) { run responder_clocks(c, b) }
            EACH(p, 0, PSNS) {
                run psn(c, p);
                EACH(b, 0, BOOTS) { run responder_write(c, p, b) }
            }
        }
    }
}
