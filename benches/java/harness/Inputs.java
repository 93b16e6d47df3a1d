import java.util.*;

/** Seeded input data, made at run time so that no compiler knows it. */
public final class Inputs {
    private static final String[] SYLLABLES = "an ber co dis el fo gra hin is lu mer no pre ro st tion".split(" ");

    public static int[] ints(int count, int bound) {
        var random = new Random(1);
        int[] values = new int[count];
        for (int i = 0; i < count; i++) values[i] = random.nextInt(bound);
        return values;
    }

    public static double[] doubles(int count, long seed) {
        var random = new Random(seed);
        double[] values = new double[count];
        for (int i = 0; i < count; i++) values[i] = random.nextDouble();
        return values;
    }

    public static byte[] bytes(int count) {
        byte[] values = new byte[count];
        new Random(2).nextBytes(values);
        return values;
    }

    /** As in prose, short words recur and long ones are rare. */
    public static List<String> words(int count) {
        var random = new Random(3);
        var words = new ArrayList<String>();
        while (words.size() < count) {
            var word = new StringBuilder();
            for (int i = random.nextInt(5); i >= 0; i--) word.append(SYLLABLES[random.nextInt(SYLLABLES.length)]);
            words.add(word.toString());
        }
        return words;
    }

    public static String text(int words) {
        return String.join(" ", words(words));
    }
}
