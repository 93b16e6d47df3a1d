// Checksums, digests and ciphers, fed in uneven pieces, at offsets and in place.
// options: -Xbatch
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

public class CryptoKernels {
    static final int[] LENGTHS = {0, 1, 15, 16, 17, 63, 64, 65, 127, 128, 200, 255, 256, 511, 512, 600, 1024, 1100, 9000};
    static final Random random = new Random(1);
    static final byte[] data = bytes(9100);

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    static int length(int index) {
        return LENGTHS[index % LENGTHS.length];
    }

    static void checksums() throws Throwable {
        ByteBuffer direct = ByteBuffer.allocateDirect(data.length).put(data);
        for (Checksum checksum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            Check.hot(checksum.getClass().getName(), 2000, i -> {
                checksum.update(i);
                checksum.update(data, i % 11, length(i));
                checksum.update(direct.clear().position(i % 13).limit(i % 13 + length(i + 5)));
                return checksum.getValue();
            });
        }
    }

    static void digests() throws Throwable {
        for (String name : "MD2 MD5 SHA-1 SHA-224 SHA-256 SHA-384 SHA-512 SHA-512/256 SHA3-224 SHA3-512".split(" ")) {
            MessageDigest digest = MessageDigest.getInstance(name);
            Check.hot(name, name.equals("MD2") ? 10 : 10 * LENGTHS.length, i -> {
                digest.update(data, i % 7, i / LENGTHS.length % 3 * 30);
                digest.update(data, i % 11, length(i));
                return Arrays.hashCode(digest.digest());
            });
        }
    }

    /** Transforms the start of the buffer in two pieces, to its start or just before or after that. */
    static int transform(Cipher cipher, byte[] buffer, int length, int index) throws Exception {
        byte[] input = index % 2 == 0 ? buffer : buffer.clone();
        int first = index % 2 == 0 ? 0 : random.nextInt(length + 1), to = 16 + (index % 3 - 1) * 5;
        int done = first == 0 ? 0 : cipher.update(input, 16, first, buffer, to);
        done += cipher.doFinal(input, 16 + first, length - first, buffer, to + done);
        System.arraycopy(buffer, to, buffer, 16, done);
        return done;
    }

    static void ciphers() throws Throwable {
        String[] names = {
            "AES/ECB/PKCS5Padding", "AES/CBC/PKCS5Padding", "AES/CTR/NoPadding", "AES/CFB/NoPadding", "AES/GCM/NoPadding",
            "ChaCha20-Poly1305", "Blowfish/CBC/PKCS5Padding", "Blowfish/CTR/NoPadding",
        };
        for (String name : names) {
            String algorithm = name.split("[-/]")[0];
            Check.hot(name, algorithm.equals("Blowfish") ? 8 : 6 * LENGTHS.length, i -> {
                var key = new SecretKeySpec(bytes(algorithm.equals("AES") ? 16 + i / 6 % 3 * 8 : 32), algorithm);
                byte[] start = bytes(name.matches(".*(GCM|Poly).*") ? 12 : algorithm.equals("AES") ? 16 : 8);
                // Some counters carry into their upper half.
                if (i % 5 == 0) Arrays.fill(start, 4, start.length - 1, (byte) -1);
                var parameters = name.contains("ECB") ? null
                    : name.contains("GCM") ? new GCMParameterSpec(128, start) : new IvParameterSpec(start);
                byte[] buffer = Arrays.copyOf(data, length(i) + 80);
                Cipher sealing = Cipher.getInstance(name), opening = Cipher.getInstance(name);
                sealing.init(Cipher.ENCRYPT_MODE, key, parameters);
                int sealed = transform(sealing, buffer, length(i), i), hash = Arrays.hashCode(Arrays.copyOfRange(buffer, 16, 16 + sealed));
                opening.init(Cipher.DECRYPT_MODE, key, parameters);
                int end = 16 + transform(opening, buffer, sealed, i);
                return Arrays.equals(buffer, 16, end, data, 16, 16 + length(i)) ? hash : 0;
            });
        }
    }

    public static void main(String[] args) throws Throwable {
        checksums();
        digests();
        ciphers();
    }
}
