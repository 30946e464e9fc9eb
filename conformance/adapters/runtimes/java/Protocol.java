import java.io.ByteArrayOutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * The example protocol: reliable, unordered messages over UDP. It has no sockets and no clock.
 * Times are in microseconds.
 */
final class Protocol {
    static final int PATHS = 16; // source ports, which the network hashes to routes
    static final int MAX_MESSAGE = 1 << 20;
    static final long MILLISECOND = 1000;
    static final long DEADLINE = 2000 * MILLISECOND;
    static final long MAX_RTO = 100 * MILLISECOND;
    static final long NEVER = Long.MAX_VALUE;

    private static final int IP_AND_UDP = 48;
    private static final int WINDOW = 1024; // messages, from the oldest that is unresolved
    private static final int MIN_CWND = 8; // packets
    private static final int MAX_CWND = 128;
    private static final int MAX_BACKOFF = 5;
    private static final long RTO_MARGIN = 5 * MILLISECOND;
    /** How long a path is avoided after a loss. */
    private static final long PATH_REST = 200 * MILLISECOND;
    /** How long a receiver keeps an unused session. */
    private static final long SESSION_LIFETIME = 60_000 * MILLISECOND;

    interface Network {
        void transmit(int path, InetSocketAddress to, ByteBuffer datagram);
    }

    interface Listener {
        void received(byte[] data);

        void completed(long id, boolean hasArrived);
    }

    private final SecureRandom random = new SecureRandom();
    private final Map<InetSocketAddress, Sender> senders = new LinkedHashMap<>();
    private final Map<Long, Receiver> receivers = new HashMap<>();
    private final Network network;
    private final Listener listener;
    private final int port;
    private final int fragmentSize;
    private int replyPath;

    Protocol(Network network, Listener listener, int port, int mtu) {
        this.network = network;
        this.listener = listener;
        this.port = port;
        fragmentSize = mtu - IP_AND_UDP - Packet.HEADER_SIZE;
    }

    /** Returns false if the window to that peer is full. */
    boolean send(InetSocketAddress peer, long id, byte[] data, long now) {
        return senders.computeIfAbsent(peer, Sender::new).send(id, data, now);
    }

    void onDatagram(InetAddress ip, ByteBuffer datagram, long now) {
        var packet = Packet.decode(datagram);
        if (packet == null) {
            return;
        }
        if (packet.kind == Packet.DATA) {
            onData(ip, packet, now);
            return;
        }
        for (var sender : senders.values()) {
            if (sender.session == packet.session) {
                sender.onReply(packet, now);
            }
        }
    }

    /** Returns when onTimer is next due, or NEVER. */
    long deadline() {
        return senders.values().stream().mapToLong(Sender::deadline).min().orElse(NEVER);
    }

    void onTimer(long now) {
        senders.values().forEach(sender -> sender.onTimer(now));
    }

    /** The token keeps out packets that were meant for an earlier life of this receiver. */
    private void onData(InetAddress ip, Packet packet, long now) {
        if (!receivers.containsKey(packet.session)) {
            receivers.values().removeIf(old -> now - old.usedAt > SESSION_LIFETIME);
            receivers.put(packet.session, new Receiver());
        }
        var receiver = receivers.get(packet.session);
        receiver.usedAt = now;
        packet.kind = packet.token == receiver.token ? Packet.ACK : Packet.GRANT;
        if (packet.kind == Packet.ACK) {
            receiver.reassemble(packet);
        }
        packet.token = receiver.token;
        packet.payload = new byte[0];
        network.transmit(replyPath, new InetSocketAddress(ip, packet.port), packet.encode());
        replyPath = (replyPath + 1) % PATHS;
    }

    /** The latest message in one slot of the window. It has no pieces after delivery. */
    private record Reassembly(long message, Map<Integer, byte[]> pieces) {}

    private final class Receiver {
        final long token = random.nextLong() | 1;
        final Reassembly[] slots = new Reassembly[WINDOW];
        long usedAt;

        void reassemble(Packet packet) {
            int slot = Math.floorMod(packet.message, WINDOW);
            if (slots[slot] == null || slots[slot].message < packet.message) {
                slots[slot] = new Reassembly(packet.message, new TreeMap<>());
            }
            var pieces = slots[slot].pieces;
            if (slots[slot].message != packet.message || pieces == null) {
                return;
            }
            pieces.put(packet.index, packet.payload);
            if (pieces.size() == packet.count) {
                var data = new ByteArrayOutputStream();
                pieces.values().forEach(data::writeBytes);
                listener.received(data.toByteArray());
                slots[slot] = new Reassembly(packet.message, null);
            }
        }
    }

    private record Message(long id, long postedAt, Map<Integer, Packet> unacknowledged) {}

    private final class Sender {
        final InetSocketAddress peer;
        final long session = random.nextLong();
        final TreeMap<Long, Message> messages = new TreeMap<>();
        final Set<Packet> unsent = new LinkedHashSet<>();
        final Set<Packet> inFlight = new LinkedHashSet<>();
        final Set<Packet> lost = new LinkedHashSet<>();
        final long[] avoidUntil = new long[PATHS];
        long token;
        long grantedAt;
        long progressAt; // of the oldest message
        long next;
        long srtt; // 0 before the first sample
        long rttvar;
        int backoff;
        double cwnd = MIN_CWND;
        double ssthresh = MAX_CWND;
        long recoveryAt;
        int path;

        Sender(InetSocketAddress peer) {
            this.peer = peer;
        }

        boolean send(long id, byte[] data, long now) {
            if (!messages.isEmpty() && next - messages.firstKey() == WINDOW) {
                return false;
            }
            // The receiver may soon forget the session, so ask for its token again.
            if (messages.isEmpty() && now - progressAt > SESSION_LIFETIME / 2) {
                token = 0;
            }
            var message = new Message(id, now, new HashMap<>());
            int count = Math.max((data.length + fragmentSize - 1) / fragmentSize, 1);
            for (int index = 0; index < count; index++) {
                var packet = fragment(data, index, count);
                message.unacknowledged.put(index, packet);
                unsent.add(packet);
            }
            messages.put(next++, message);
            fillCwnd(now);
            return true;
        }

        void onReply(Packet reply, long now) {
            if (reply.kind == Packet.ACK) {
                onAck(reply, now);
            } else if (reply.kind == Packet.GRANT) {
                onGrant(reply, now);
            }
            fillCwnd(now);
        }

        long deadline() {
            return Math.min(giveUpTime(), lossTime());
        }

        void onTimer(long now) {
            while (giveUpTime() <= now) {
                complete(messages.firstKey(), false);
            }
            while (lossTime() <= now) {
                onLoss(pop(inFlight), now);
            }
            fillCwnd(now);
        }

        private Packet fragment(byte[] data, int index, int count) {
            int start = index * fragmentSize;
            int end = Math.min(start + fragmentSize, data.length);
            var packet = new Packet();
            packet.kind = Packet.DATA;
            packet.port = port;
            packet.session = session;
            packet.message = next;
            packet.index = index;
            packet.count = count;
            packet.payload = Arrays.copyOfRange(data, start, end);
            return packet;
        }

        private static Packet pop(Set<Packet> queue) {
            var first = queue.iterator().next();
            queue.remove(first);
            return first;
        }

        private int nextPath(long now) {
            // If all are to be avoided, this ends on the one after the last that was used.
            for (int i = 0; i <= PATHS; i++) {
                path = (path + 1) % PATHS;
                if (avoidUntil[path] <= now) {
                    break;
                }
            }
            return path;
        }

        private void fillCwnd(long now) {
            while (inFlight.size() < (int) cwnd && lost.size() + unsent.size() > 0) {
                var packet = pop(lost.isEmpty() ? unsent : lost);
                packet.path = nextPath(now);
                packet.token = token;
                packet.sentAt = now;
                inFlight.add(packet);
                network.transmit(packet.path, peer, packet.encode());
            }
        }

        private void resolve(Packet packet) {
            unsent.remove(packet);
            inFlight.remove(packet);
            lost.remove(packet);
        }

        private void complete(long number, boolean hasArrived) {
            var message = messages.remove(number);
            message.unacknowledged.values().forEach(this::resolve);
            listener.completed(message.id, hasArrived);
        }

        /** The estimator is that of RFC 6298. */
        private void measure(Packet reply, long now) {
            long rtt = Math.max(now - reply.sentAt, 1);
            if (srtt == 0) {
                srtt = rtt;
                rttvar = rtt / 2;
            }
            rttvar = (3 * rttvar + Math.abs(srtt - rtt)) / 4;
            srtt = (7 * srtt + rtt) / 8;
            backoff = 0;
            avoidUntil[reply.path % PATHS] = 0;
        }

        private void onGrant(Packet grant, long now) {
            if (grant.token == token || grant.sentAt < grantedAt) {
                return;
            }
            // A second token means that the receiver has forgotten what it delivered.
            while (token != 0 && !messages.isEmpty()) {
                complete(messages.firstKey(), false);
            }
            lost.addAll(inFlight);
            inFlight.clear();
            token = grant.token;
            grantedAt = now;
            progressAt = now;
            measure(grant, now);
        }

        private void onAck(Packet ack, long now) {
            var message = messages.get(ack.message);
            if (message == null || !message.unacknowledged.containsKey(ack.index)) {
                return;
            }
            measure(ack, now);
            cwnd += cwnd < ssthresh ? 1 : 1 / cwnd;
            cwnd = Math.min(cwnd, MAX_CWND);
            if (ack.message == messages.firstKey()) {
                progressAt = now;
            }
            resolve(message.unacknowledged.remove(ack.index));
            if (message.unacknowledged.isEmpty()) {
                complete(ack.message, true);
            }
        }

        /** The window halves once in a round trip, and collapses if no reply came in between. */
        private void onLoss(Packet packet, long now) {
            lost.add(packet);
            avoidUntil[packet.path] = now + PATH_REST;
            if (packet.sentAt < recoveryAt) {
                return;
            }
            recoveryAt = now;
            ssthresh = Math.max(cwnd / 2, MIN_CWND);
            cwnd = backoff > 0 ? MIN_CWND : ssthresh;
            backoff = Math.min(backoff + 1, MAX_BACKOFF);
        }

        private long lossTime() {
            if (inFlight.isEmpty()) {
                return NEVER;
            }
            long rto = srtt > 0 ? srtt + 4 * rttvar + RTO_MARGIN : MAX_RTO;
            rto = Math.max(rto, Math.min(rto << backoff, MAX_RTO));
            return inFlight.iterator().next().sentAt + rto;
        }

        /** The time that a message spends behind others that make progress does not count. */
        private long giveUpTime() {
            if (messages.isEmpty()) {
                return NEVER;
            }
            return Math.max(messages.firstEntry().getValue().postedAt, progressAt) + DEADLINE;
        }
    }
}
