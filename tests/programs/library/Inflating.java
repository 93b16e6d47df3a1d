// Inflater, which the VM carries out itself: headers, dictionaries, checksums, each sort of buffer, and bad data.
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

public class Inflating {
    static final byte[] TEXT = "a rose is a rose is a rose, and nothing but".repeat(40).getBytes();
    static final byte[] DICTIONARY = "a rose is".getBytes();

    static byte[] deflate(boolean bare, boolean withDictionary) {
        Deflater deflater = new Deflater(6, bare);
        if (withDictionary) deflater.setDictionary(DICTIONARY);
        deflater.setInput(TEXT);
        deflater.finish();
        byte[] bytes = new byte[200];
        // A few bytes too many, which must be left over.
        return Arrays.copyOf(bytes, deflater.deflate(bytes) + 3);
    }

    static ByteBuffer buffer(boolean direct, int size) {
        return direct ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
    }

    static void state(String label, Inflater it) {
        Check.show(label, it.finished(), it.needsDictionary(), it.getAdler(), it.getBytesRead(), it.getBytesWritten(), it.getRemaining());
    }

    public static void main(String[] arguments) throws Exception {
        for (int sort = 0; sort < 16; sort++) {
            boolean bare = (sort & 1) != 0, withDictionary = (sort & 2) != 0, directIn = (sort & 4) != 0;
            byte[] deflated = deflate(bare, withDictionary);
            ByteBuffer dictionary = buffer(directIn, DICTIONARY.length).put(DICTIONARY).flip();
            ByteBuffer output = buffer((sort & 8) != 0, TEXT.length + 500);
            Inflater inflater = new Inflater(bare);
            state("new", inflater);
            if (bare && withDictionary) inflater.setDictionary(dictionary);
            inflater.setInput(buffer(directIn, deflated.length).put(deflated).flip());
            while (!inflater.finished()) {
                inflater.inflate(output.limit(output.position() + 500));
                if (inflater.needsDictionary()) {
                    state("waiting", inflater);
                    Check.fails("wrong dictionary", () -> inflater.setDictionary(TEXT));
                    inflater.setDictionary(dictionary);
                }
            }
            state("done " + output.flip().equals(ByteBuffer.wrap(TEXT)), inflater);
            inflater.reset();
            state("reset", inflater);
            inflater.end();
        }
        byte[] sound = deflate(false, false);
        for (int place : new int[] {0, 1, 2, sound.length - 4}) {
            byte[] damaged = sound.clone();
            damaged[place] |= 0x67;
            Inflater inflater = new Inflater();
            inflater.setInput(damaged);
            try {
                Check.show("inflated", inflater.inflate(new byte[TEXT.length + 1]));
            } catch (DataFormatException failure) {
                Check.show("refused", failure.getMessage(), inflater.getBytesWritten());
            }
        }
    }
}
