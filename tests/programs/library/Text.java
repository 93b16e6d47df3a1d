// Library code that a VM replaces with intrinsics, at every small length: strings, arrays, digests and big numbers.
// options: -Xbatch
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.*;
import java.util.regex.Pattern;

public class Text {
    public static void main(String[] arguments) throws Throwable {
        Random random = new Random(1);
        String[] words = new String[210];
        for (int i = 0; i < words.length; i++) {
            StringBuilder word = new StringBuilder();
            for (int k = 0; k < i / 3; k++) word.append((char) ('a' + random.nextInt(2)));
            words[i] = word.append(new String[] {"", "é", "世"}[i % 3]).toString();
        }
        Check.hot("strings", 10_000, i -> {
            String a = words[i % 210], b = words[i * 11 % 209];
            return a.compareTo(b) + 3 * a.indexOf("abba") + 5 * a.indexOf('é') + 7 * b.lastIndexOf('世')
                + (a.equals(new String(a.toCharArray())) ? 1 : 0) + (a.startsWith(b) ? 2 : 0) + a.concat(b).hashCode();
        });
        Check.hot("encodings", 5000, i -> {
            byte[] utf8 = words[i % 210].getBytes(StandardCharsets.UTF_8);
            byte[] latin = words[i % 210].getBytes(StandardCharsets.ISO_8859_1);
            return Arrays.mismatch(utf8, latin) + Arrays.hashCode(utf8) + new String(utf8, StandardCharsets.UTF_8)
                .length();
        });
        Check.hot("exact arithmetic", i -> {
            try {
                return Math.addExact(i, Integer.MAX_VALUE - 29_950) + Math.multiplyExact((long) i, 1L << 40);
            } catch (ArithmeticException e) {
                return e.getMessage().length();
            }
        });

        TreeMap<String, Integer> sorted = new TreeMap<>();
        Map<Integer, String> hashed = new HashMap<>();
        int[] numbers = random.ints(20_000, 0, 5000).toArray();
        for (int number : numbers) {
            sorted.merge(words[number % 60], 1, Integer::sum);
            hashed.put(number << 16, words[number % 210]);
        }
        Arrays.sort(numbers);
        Check.show("collections", sorted.hashCode(), sorted.lastKey(), hashed.hashCode(), Arrays.hashCode(numbers));

        String all = String.join(" ", words);
        Check.show("regex", Pattern.compile("\\b(ab)+a?[é世]?").matcher(all).results().count());
        Check.show("digest", HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256")
            .digest(all.getBytes(StandardCharsets.UTF_8))));
        Check.show("numbers", BigInteger.valueOf(3)
            .modPow(BigInteger.TEN.pow(40), BigInteger.TWO.pow(255).subtract(BigInteger.valueOf(19))),
            new BigDecimal("2").sqrt(java.math.MathContext.DECIMAL128),
            String.format(Locale.ROOT, "%8.3f|%x|%s", Math.PI, -1L, 'c'));
    }
}
