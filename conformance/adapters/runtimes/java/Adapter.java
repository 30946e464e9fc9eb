import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Queue;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/**
 * srdlab's adapter protocol: one JSON request on each line of the standard input, and one reply on
 * each line of the standard output.
 */
final class Adapter implements Protocol.Listener {
    private static final int STATUS_SUCCESS = 0;
    private static final int STATUS_FAILED = 13;
    private static final long LATENCY = 5 * Protocol.MILLISECOND;
    /** This is enough, because the values that are read have no escapes and unique names. */
    private static final Pattern MEMBER = Pattern.compile("\"(\\w+)\": *(?:\"([^\"]*)\"|(\\d+))");

    private final Queue<String> events = new ConcurrentLinkedQueue<>();
    private final Map<String, InetSocketAddress> peers = new HashMap<>();
    private Stack stack;

    public static void main(String[] arguments) throws IOException, InterruptedException {
        var adapter = new Adapter();
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            System.out.print(adapter.answer(line));
            System.out.flush();
        }
        adapter.reset();
    }

    @Override
    public void received(byte[] data) {
        events.add("{\"event\":\"received\",\"qp\":0,\"status\":" + STATUS_SUCCESS
                + ",\"data\":\"" + HexFormat.of().formatHex(data) + "\"}");
    }

    @Override
    public void completed(long id, boolean hasArrived) {
        int status = hasArrived ? STATUS_SUCCESS : STATUS_FAILED;
        events.add("{\"event\":\"completed\",\"qp\":0,\"id\":" + id
                + ",\"status\":" + status + "}");
    }

    private String answer(String line) throws InterruptedException {
        var request = new HashMap<String, String>();
        for (var match = MEMBER.matcher(line); match.find(); ) {
            request.put(match.group(1), match.group(match.start(2) >= 0 ? 2 : 3));
        }
        String members;
        try {
            members = carryOut(request);
        } catch (IOException error) {
            members = "\"error\":\"" + error.getMessage() + "\",";
        }
        var reply = new StringJoiner(",", "{" + members + "\"events\":[", "]}\n");
        while (!events.isEmpty()) {
            reply.add(events.remove());
        }
        return reply.toString();
    }

    /** Returns the members of the reply, each followed by a comma. */
    private String carryOut(Map<String, String> request) throws IOException, InterruptedException {
        return switch (request.get("op")) {
            case "hello" -> hello();
            case "configure" -> {
                stack = new Stack(address(request), Integer.parseInt(request.get("mtu")), this);
                yield "\"number\":0,";
            }
            case "connect" -> {
                peers.put(request.get("peer"), address(request));
                yield "";
            }
            case "send" -> {
                byte[] data = HexFormat.of().parseHex(request.get("data"));
                long id = Long.parseLong(request.get("id"));
                yield "\"again\":" + !stack.send(peers.get(request.get("peer")), id, data) + ",";
            }
            case "advance" -> "\"now\":" + request.get("now") + ",";
            case "reset" -> {
                reset();
                yield "";
            }
            default -> "\"error\":\"unexpected op\",";
        };
    }

    private void reset() throws IOException, InterruptedException {
        if (stack != null) {
            stack.close();
        }
        stack = null;
        peers.clear();
    }

    private static String hello() {
        var unit = TimeUnit.MICROSECONDS;
        return """
                "protocol":1,"profile":"service","clock":"wall","name":"example in Java",\
                "max_message":%s,"timers":{"deadline":%s,"idle":%s,"rto_max":%s,"latency":%s,\
                "ack_delay":0,"rnr_min":0,"rnr_max":0},"""
                .formatted(Protocol.MAX_MESSAGE, unit.toNanos(Protocol.DEADLINE),
                        unit.toNanos(2 * Protocol.DEADLINE), unit.toNanos(Protocol.MAX_RTO),
                        unit.toNanos(LATENCY));
    }

    /** Reads 192.0.2.1:7373 or [2001:db8::1]:7373. */
    private static InetSocketAddress address(Map<String, String> request) throws IOException {
        String text = request.get("address");
        int colon = text.lastIndexOf(':');
        var ip = InetAddress.getByName(text.substring(0, colon));
        return new InetSocketAddress(ip, Integer.parseInt(text.substring(colon + 1)));
    }
}
