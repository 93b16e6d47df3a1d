import java.nio.ByteBuffer;
import java.security.*;
import java.util.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

/** Checksums, digests and ciphers. */
public class CryptoGroup {
    @Sizes(16_384)
    public static Operation crc(int length) {
        byte[] data = Inputs.bytes(length);
        return () -> {
            Checksum zip = new CRC32(), castagnoli = new CRC32C();
            zip.update(data);
            castagnoli.update(data);
            return zip.getValue() << 32 | castagnoli.getValue();
        };
    }

    @Sizes({48, 16_384})
    public static Operation sha256(int length) throws GeneralSecurityException {
        byte[] data = Inputs.bytes(length);
        var digest = MessageDigest.getInstance("SHA-256");
        return () -> ByteBuffer.wrap(digest.digest(data)).getLong();
    }

    @Sizes({64, 16_384})
    public static Operation aesGcm(int length) throws GeneralSecurityException {
        byte[] message = Inputs.bytes(length);
        var key = new SecretKeySpec(Inputs.bytes(32), "AES");
        var cipher = Cipher.getInstance("AES/GCM/NoPadding");
        // A cipher refuses to encrypt twice in a row with one nonce.
        var nonces = List.of(new GCMParameterSpec(128, Inputs.bytes(12)), new GCMParameterSpec(128, new byte[12]));
        return () -> {
            long tags = 0;
            for (var nonce : nonces) {
                cipher.init(Cipher.ENCRYPT_MODE, key, nonce);
                byte[] sealed = cipher.doFinal(message);
                cipher.init(Cipher.DECRYPT_MODE, key, nonce);
                if (!Arrays.equals(cipher.doFinal(sealed), message)) throw new AssertionError("the message changed");
                tags += ByteBuffer.wrap(sealed).getLong(length);
            }
            return tags;
        };
    }
}
