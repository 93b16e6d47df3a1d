import java.io.*;
import java.nio.*;
import java.util.*;

/** Byte buffers and streams. */
public class BuffersGroup {
    static Operation writeAndRead(ByteBuffer buffer) {
        return () -> {
            buffer.clear();
            for (int id = 0; buffer.remaining() >= 15; id++) {
                buffer.put((byte) id).putShort((short) 7).putInt(id).putLong(id * 31L);
            }
            buffer.flip();
            long sum = 0;
            while (buffer.hasRemaining()) sum += buffer.get() + buffer.getShort() + buffer.getInt() + buffer.getLong();
            return sum;
        };
    }

    @Sizes(16_384) public static Operation heap(int capacity) { return writeAndRead(ByteBuffer.allocate(capacity)); }

    @Sizes(16_384)
    public static Operation direct(int capacity) {
        return writeAndRead(ByteBuffer.allocateDirect(capacity).order(ByteOrder.LITTLE_ENDIAN));
    }

    @Sizes(500)
    public static Operation dataStreams(int count) {
        List<String> names = Inputs.words(count);
        return () -> {
            var bytes = new ByteArrayOutputStream();
            try (var out = new DataOutputStream(new BufferedOutputStream(bytes))) {
                for (String name : names) {
                    out.writeUTF(name);
                    out.writeInt(name.hashCode());
                }
            }
            long sum = 0;
            try (var in = new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()))) {
                while (in.available() > 0) sum += in.readUTF().length() + in.readInt();
            }
            return sum;
        };
    }

    @Sizes(3000)
    public static Operation base64(int length) {
        byte[] data = Inputs.bytes(length);
        return () -> {
            String encoded = Base64.getEncoder().encodeToString(data);
            return Blackhole.consume(Base64.getDecoder().decode(encoded))[length - 1];
        };
    }
}
