// Loops that are first made hot with ordinary arguments, and then meet the edges of their arrays and of their types.
// options: -Xbatch
import java.util.Arrays;
import java.util.Objects;

public class CountedLoops {
    interface Loop { long run(int[] a, int from, int to, int k); }

    static long up(int[] a, int from, int to, int k) {
        long sum = 0;
        for (int i = from; i < to; i++) sum = sum * 31 + (a[i + k] += i);
        return sum;
    }

    static long downByThree(int[] a, int from, int to, int k) {
        long sum = 0;
        for (int i = to; i >= from; i -= 3) sum = sum * 31 + (a[i - k] ^= a[i - 1]);
        return sum;
    }

    static long scaled(int[] a, int from, int to, int k) {
        long sum = 0;
        for (int i = from; i <= to / 2; i++) sum = sum * 7 + a[2 * i + k] - a[2 * i + 1]++;
        return sum;
    }

    static long fromBothEnds(int[] a, int from, int to, int k) {
        for (int i = from, j = to + k; i < j; i++, j--) { int t = a[i]; a[i] = a[j]; a[j] = t; }
        return 0;
    }

    static long untilEqual(int[] a, int from, int to, int k) {
        long sum = 0;
        for (int i = from; i != to; i++) { if (a[i] == k - 1) return i; sum = sum * 3 + a[i]; }
        return sum;
    }

    static long longCounter(int[] a, int from, int to, int k) {
        long sum = 0, base = (long) k << 32;
        for (long i = base + from; i < base + to; i += 2) sum = sum * 5 + a[(int) i] + i;
        return sum;
    }

    static long checkedIndex(int[] a, int from, int to, int k) {
        long sum = 0;
        for (int i = from; i < to; i++) sum = sum * 3 + Objects.checkIndex(i * 4L + k, a.length * 4L);
        return sum;
    }

    static long testAtTheEnd(int[] a, int from, int to, int k) {
        long sum = 0;
        int i = from;
        do { if (i > 0) sum += a[i - 1] * (long) i; } while (++i < to);
        return sum;
    }

    static long wrapping(int[] a, int from, int to, int k) {
        long sum = 0;
        int turns = 0;
        for (int i = from; i <= to && turns < 500; i += 5, turns++) sum += (long) i / 7 + i % 8 + a[i & 63];
        return sum;
    }

    static long windows(int[] a, int from, int to, int k) {
        long sum = 0;
        for (int i = from; i < to - 2; i++) {
            for (int j = 0; j < 3; j++) { if (a[i + j] == k - 1) break; sum = sum * 3 + a[i + j]; }
        }
        return sum;
    }

    static long fixedBranch(int[] a, int from, int to, int k) {
        long sum = 0;
        for (int i = from; i < to; i++) { if (k % 2 == 0) a[i]++; else sum = sum * 3 + a[i]; }
        return sum;
    }

    static long shortRuns(int[] a, int from, int to, int k) {
        long sum = 0;
        for (int start = from; start < to && start < from + 200; start += 4) {
            for (int i = start, end = Math.min(start + 4, to); i < end; i++) sum = sum * 3 + a[i + k]++;
            for (int i = 3 + k % 2; i >= 0; i--) sum = sum * 5 + a[start + i - 2];
        }
        return sum;
    }

    static long outcome(Loop loop, int length, int from, int to, int k) {
        int[] a = new int[length];
        for (int i = 0; i < length; i++) a[i] = i * 7 + 100;
        long result;
        try {
            result = loop.run(a, from, to, k);
        } catch (IndexOutOfBoundsException e) {
            result = -1;
        }
        return result * 31 + Arrays.hashCode(a);
    }

    static void check(String name, Loop loop) {
        final int MIN = Integer.MIN_VALUE, MAX = Integer.MAX_VALUE;
        long usual = 0, odd = 0;
        for (int i = 0; i < 400; i++) usual += outcome(loop, 120, 2 + i % 3, 100 + i % 9, i & 1);
        for (int from = 2; from < 12; from++) usual = usual * 31 + outcome(loop, 120, from, 12 * from - 20, from & 1);
        int[][] edges = {
            {0, 120, 0}, {0, 119, 1}, {0, 200, 0}, {-3, 50, 3}, {-1, 50, 0}, {60, 10, 0}, {0, 100, 240}, {0, 100, -1},
            {MAX - 60, MAX, MIN + 61}, {MIN, MIN + 90, MIN}, {MIN, MIN + 90, MAX}, {1, MAX, 0}, {5, 90, MAX - 20},
        };
        for (int[] edge : edges) odd = odd * 31 + outcome(loop, 120, edge[0], edge[1], edge[2]);
        Check.show(name, usual, odd, outcome(loop, 150_000, 2, 149_990, 1));
    }

    public static void main(String[] args) {
        check("up", CountedLoops::up);
        check("down by three", CountedLoops::downByThree);
        check("scaled", CountedLoops::scaled);
        check("from both ends", CountedLoops::fromBothEnds);
        check("until equal", CountedLoops::untilEqual);
        check("long counter", CountedLoops::longCounter);
        check("checked index", CountedLoops::checkedIndex);
        check("test at the end", (a, from, to, k) -> testAtTheEnd(a, Math.max(from, -9), to, k));
        check("wrapping", CountedLoops::wrapping);
        check("short runs", CountedLoops::shortRuns);
        check("windows", CountedLoops::windows);
        check("fixed branch", CountedLoops::fixedBranch);
    }
}
