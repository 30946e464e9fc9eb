import java.nio.ByteBuffer;
import java.util.zip.CRC32;

/** On the wire a packet is a CRC-32 of the rest, and then these fields. */
final class Packet {
    static final int HEADER_SIZE = 44;

    // A reply repeats the header of the DATA that it answers.
    static final int DATA = 0;
    static final int ACK = 1;
    static final int GRANT = 2; // the DATA was refused, and has to come with this token

    int kind;
    int path; // which of the sender's sockets the DATA left from
    int port; // where the sender takes replies
    long session; // the sender's random number
    long token; // the receiver's random number, or 0
    long sentAt;
    long message;
    int index; // of this fragment
    int count; // of the message's fragments
    byte[] payload;

    ByteBuffer encode() {
        var datagram = ByteBuffer.allocate(HEADER_SIZE + payload.length).position(Integer.BYTES);
        datagram.put((byte) kind).put((byte) path).putShort((short) port);
        datagram.putLong(session).putLong(token).putLong(sentAt).putLong(message);
        datagram.putShort((short) index).putShort((short) count).put(payload);
        return datagram.putInt(0, crcOf(datagram)).flip();
    }

    /** Returns null if the datagram is damaged. */
    static Packet decode(ByteBuffer datagram) {
        if (datagram.limit() < HEADER_SIZE || datagram.getInt() != crcOf(datagram)) {
            return null;
        }
        var packet = new Packet();
        packet.kind = Byte.toUnsignedInt(datagram.get());
        packet.path = Byte.toUnsignedInt(datagram.get());
        packet.port = Short.toUnsignedInt(datagram.getShort());
        packet.session = datagram.getLong();
        packet.token = datagram.getLong();
        packet.sentAt = datagram.getLong();
        packet.message = datagram.getLong();
        packet.index = Short.toUnsignedInt(datagram.getShort());
        packet.count = Short.toUnsignedInt(datagram.getShort());
        packet.payload = new byte[datagram.remaining()];
        datagram.get(packet.payload);
        return packet;
    }

    private static int crcOf(ByteBuffer datagram) {
        var crc = new CRC32();
        crc.update(datagram.duplicate().position(Integer.BYTES));
        return (int) crc.getValue();
    }
}
