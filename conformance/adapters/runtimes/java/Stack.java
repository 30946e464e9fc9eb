import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Runs the example protocol with a thread for the socket and an executor for the timer. */
final class Stack {
    private static final int MAX_DATAGRAM = 65535;

    /** Only the first, which has the service port, receives. */
    private final List<DatagramChannel> channels = new ArrayList<>();
    private final long openedAt = System.nanoTime();
    private final Thread reader = new Thread(this::receive, "reader");
    private final ScheduledExecutorService executor = Executors.newSingleThreadScheduledExecutor();
    private final Protocol protocol;
    private Future<?> timer;
    private long wakeAt = Protocol.NEVER;

    Stack(InetSocketAddress address, int mtu, Protocol.Listener listener) throws IOException {
        protocol = new Protocol(this::transmit, listener, address.getPort(), mtu);
        try {
            for (int path = 0; path < Protocol.PATHS; path++) {
                int port = path == 0 ? address.getPort() : 0;
                channels.add(DatagramChannel.open());
                channels.get(path).bind(new InetSocketAddress(address.getAddress(), port));
            }
        } catch (IOException error) {
            stop();
            throw error;
        }
        reader.start();
    }

    /** Returns false if the stack has no room for the message now. */
    synchronized boolean send(InetSocketAddress peer, long id, byte[] data) {
        boolean hasRoom = protocol.send(peer, id, data, now());
        hastenTimer();
        return hasRoom;
    }

    void close() throws IOException, InterruptedException {
        stop();
        reader.join();
    }

    private synchronized void stop() throws IOException {
        executor.shutdownNow();
        for (var channel : channels) {
            channel.close();
        }
    }

    private long now() {
        return TimeUnit.NANOSECONDS.toMicros(System.nanoTime() - openedAt);
    }

    private void transmit(int path, InetSocketAddress to, ByteBuffer datagram) {
        try {
            channels.get(path).send(datagram, to);
        } catch (IOException error) {
            // A datagram that the socket refuses is lost like any other.
        }
    }

    private void receive() {
        var channel = channels.get(0);
        var buffer = ByteBuffer.allocate(MAX_DATAGRAM);
        while (channel.isOpen()) {
            try {
                var source = (InetSocketAddress) channel.receive(buffer.clear());
                onDatagram(source, buffer.flip());
            } catch (IOException error) {
                // Either the channel was closed, or the error passes.
            }
        }
    }

    private synchronized void onDatagram(InetSocketAddress source, ByteBuffer datagram) {
        if (source != null && !executor.isShutdown()) {
            protocol.onDatagram(source.getAddress(), datagram, now());
            hastenTimer();
        }
    }

    private synchronized void onTimer() {
        if (!executor.isShutdown()) {
            wakeAt = Protocol.NEVER;
            protocol.onTimer(now());
            hastenTimer();
        }
    }

    private void hastenTimer() {
        long deadline = protocol.deadline();
        if (deadline >= wakeAt) {
            return;
        }
        if (timer != null) {
            timer.cancel(false);
        }
        wakeAt = deadline;
        timer = executor.schedule(this::onTimer, deadline - now(), TimeUnit.MICROSECONDS);
    }
}
