// Comparing, searching, hashing and converting strings of each coder, at lengths around the sizes of vectors.
// options: -Xbatch
import static java.nio.charset.StandardCharsets.*;

import java.nio.*;
import java.nio.charset.*;
import java.util.*;

public class StringKernels {
    static final int[] LENGTHS = {0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 200};
    static final char[] ODD = {'a', 'c', '\0', '\u007f', '\u0080', '\u00ff', '\u0100', '\u6161', '\uffff'};
    static final Random random = new Random(1);
    static final String[] texts = new String[600];

    /** Mostly one letter, so that comparisons and searches go far. */
    static String text(int length) {
        char[] chars = new char[length];
        Arrays.fill(chars, 'a');
        for (int i = 0; i < 2 && length > 0; i++) chars[random.nextInt(length)] = ODD[random.nextInt(ODD.length)];
        return new String(chars);
    }

    static String pick() {
        return texts[random.nextInt(texts.length)];
    }

    static long digest(byte[] bytes) {
        long digest = bytes.length;
        for (byte b : bytes) digest = digest * 131 + b;
        return digest;
    }

    static long encode(CharsetEncoder encoder, String text) {
        ByteBuffer bytes = ByteBuffer.allocate(text.length() + 5).position(3);
        encoder.reset().encode(CharBuffer.wrap(text.toCharArray()), bytes, true);
        return digest(bytes.array()) + bytes.position();
    }

    public static void main(String[] args) throws Throwable {
        for (int i = 0; i < texts.length; i++) texts[i] = text(LENGTHS[i % LENGTHS.length]);
        Check.hot("equals", 6000, i -> {
            String text = pick(), other = texts[i % 30 * LENGTHS.length + Arrays.binarySearch(LENGTHS, text.length())];
            return (text.equals(other) ? 1 : 0) + (text.equals(pick()) ? 2 : 0) + ("aaaaaaaaa".equals(text) ? 4 : 0)
                + (text.equals(new String(text.toCharArray())) ? 8 : 0);
        });
        Check.hot("compareTo", 4000, i -> pick().compareTo(pick()));
        Check.hot("hashCode", 3000, i -> new String(pick().toCharArray()).hashCode());
        Check.hot("indexOf a character", 4000, i -> pick().indexOf(ODD[i % ODD.length], i % 40 - 3) + pick().indexOf(-i));
        Check.hot("indexOf a string", 4000, i -> {
            String text = pick(), pattern = text(i % 5), own = text.substring(random.nextInt(text.length() + 1));
            return text.indexOf(pattern) + 300 * text.indexOf(pattern, i % 70 - 2) + 90_000L * text.indexOf(own, i % 3);
        });
        Check.hot("getChars", 3000, i -> {
            String text = pick();
            char[] chars = new char[text.length() + 9];
            text.getChars(Math.min(i % 4, text.length()), text.length(), chars, i % 7);
            return digest(new String(chars, i % 3, chars.length - 5).getBytes(UTF_16BE));
        });
        Check.hot("append", 3000, i -> new StringBuilder(pick()).append(pick()).substring(0).hashCode());
        for (Charset charset : List.of(UTF_8, ISO_8859_1, US_ASCII)) {
            CharsetEncoder encoder = charset.newEncoder();
            Check.hot(charset.name(), 2000, i -> {
                byte[] bytes = pick().getBytes(charset);
                int start = Math.min(i % 3, bytes.length);
                return digest(bytes) + new String(bytes, start, bytes.length - start, charset).hashCode() + encode(encoder, pick());
            });
        }
        Base64.Encoder[] encoders = {Base64.getEncoder(), Base64.getUrlEncoder().withoutPadding(), Base64.getMimeEncoder()};
        Base64.Decoder[] decoders = {Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder()};
        Check.hot("Base64", 2400, i -> {
            byte[] bytes = new byte[i % 200];
            random.nextBytes(bytes);
            byte[] digits = encoders[i % 3].encode(bytes);
            return digest(digits) + digest(decoders[i % 3].decode(digits));
        });
        for (int at : new int[] {0, 63, 64, 99}) {
            byte[] digits = "A".repeat(100).getBytes(US_ASCII);
            digits[at] = (byte) 0xc1;
            Check.attempt("a wrong digit", () -> decoders[0].decode(digits));
        }
        Check.attempt("chars out of range", () -> new String(new char[] {'\u0100'}, 1, 1));
    }
}
