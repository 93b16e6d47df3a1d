import java.util.Arrays;

/** Integer arithmetic and loops over arrays. */
public class LoopsGroup {
    @Sizes(10_000)
    public static Operation intArithmetic(int count) {
        return () -> {
            int x = 1, sum = 0;
            for (int i = 0; i < count; i++) {
                x ^= x << 13;
                x ^= x >>> 17;
                x ^= x << 5;
                sum += x % 1000 + i / 7;
            }
            return sum;
        };
    }

    @Sizes(1000)
    public static Operation collatz(int limit) {
        return () -> {
            long steps = 0;
            for (long start = 1; start < limit; start++) {
                for (long n = start; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) steps++;
            }
            return steps;
        };
    }

    @Sizes({20, 100_000})
    public static Operation arraySum(int length) {
        int[] numbers = Inputs.ints(length, 1000);
        return () -> {
            int sum = 0;
            for (int number : numbers) sum += number;
            return sum;
        };
    }

    @Sizes(1_000_000)
    public static Operation sieve(int limit) {
        return () -> {
            boolean[] composite = new boolean[limit];
            long primes = 0;
            for (int i = 2; i < limit; i++) {
                if (composite[i]) continue;
                primes++;
                for (int multiple = 2 * i; multiple < limit; multiple += i) composite[multiple] = true;
            }
            return primes;
        };
    }

    @Sizes(65_536)
    public static Operation histogram(int length) {
        byte[] pixels = Inputs.bytes(length);
        return () -> {
            int[] counts = new int[256];
            for (byte pixel : pixels) counts[pixel & 0xff]++;
            return Arrays.hashCode(counts);
        };
    }

    @Sizes(200)
    public static Operation editDistance(int length) {
        String text = Inputs.text(length);
        char[] from = text.substring(0, length).toCharArray(), to = text.substring(length, 2 * length).toCharArray();
        return () -> {
            int[][] cost = new int[from.length + 1][to.length + 1];
            for (int i = 0; i <= from.length; i++) cost[i][0] = i;
            for (int j = 0; j <= to.length; j++) cost[0][j] = j;
            for (int i = 1; i <= from.length; i++) {
                for (int j = 1; j <= to.length; j++) {
                    int replace = cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
                    cost[i][j] = Math.min(replace, Math.min(cost[i - 1][j], cost[i][j - 1]) + 1);
                }
            }
            return cost[from.length][to.length];
        };
    }

    @Sizes({24, 50_000})
    public static Operation copyFillCompare(int length) {
        int[] source = Inputs.ints(length, 1000), copy = new int[length];
        return () -> {
            System.arraycopy(source, 0, copy, 0, length);
            Arrays.fill(copy, length / 2, length, -1);
            return Arrays.mismatch(source, copy) + Arrays.hashCode(copy);
        };
    }

    @Sizes({3, 6, 45})
    public static Operation fill(int length) {
        int[] counts = new int[length];
        byte[] marks = new byte[length + 2];
        return () -> {
            Arrays.fill(counts, length);
            Arrays.fill(marks, 1, marks.length - 1, (byte) 1);
            return counts[length - 1] + marks[length];
        };
    }

    @Sizes(1000)
    public static Operation bitCounts(int count) {
        long[] boards = Arrays.stream(Inputs.doubles(count, 1)).mapToLong(Double::doubleToLongBits).toArray();
        return () -> {
            long score = 0;
            for (long board : boards) {
                score += Long.bitCount(board & Long.rotateLeft(board, 9)) + Long.numberOfTrailingZeros(board);
                score ^= Long.reverseBytes(board) >>> Long.numberOfLeadingZeros(board);
            }
            return score;
        };
    }
}
