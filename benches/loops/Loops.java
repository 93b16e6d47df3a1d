import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongSupplier;

/** Hot kernels. Prints the name, steady-state nanoseconds per run and checksum of each, or of those named. */
public class Loops {
    static final long WARM_UP_NANOS = 1_000_000_000, MEASURE_NANOS = 500_000_000;
    static final int MINIMUM_RUNS = 5;

    /** Not final, so that no compiler can work out a kernel's result in advance. */
    static int size = 1_000_000;

    static long intArithmetic() {
        int x = 1, sum = 0;
        for (int i = 0; i < size; i++) {
            x ^= x << 13;
            x ^= x >>> 17;
            x ^= x << 5;
            sum += x % 1000 + i / 7;
        }
        return sum;
    }

    static long longArithmetic() {
        long steps = 0;
        for (long start = 1; start < size / 100; start++) {
            for (long n = start; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) steps++;
        }
        return steps;
    }

    static long doubleArithmetic() {
        double area = 0, step = 1.0 / size;
        for (int i = 0; i < size; i++) {
            double x = (i + 0.5) * step;
            area += Math.sqrt(1 - x * x) * step + step / (1 + x * x);
        }
        return Double.doubleToLongBits(area);
    }

    static final int[] NUMBERS = new int[10_000];

    static long arraySum() {
        int[] numbers = NUMBERS;
        for (int i = 0; i < numbers.length; i++) numbers[i] = i * 31;
        long sum = 0;
        for (int round = 0; round < size / numbers.length; round++) {
            for (int number : numbers) sum += number ^ round;
        }
        return sum;
    }

    static long arraySieve() {
        boolean[] composite = new boolean[size];
        long primes = 0;
        for (int i = 2; i < composite.length; i++) {
            if (composite[i]) continue;
            primes++;
            for (int multiple = 2 * i; multiple < composite.length; multiple += i) composite[multiple] = true;
        }
        return primes;
    }

    static long arrayMatrix() {
        int n = size / 10_000;
        double[][] a = new double[n][n], product = new double[n][n];
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < n; j++) a[i][j] = i - 0.5 * j;
        }
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < n; j++) {
                double sum = 0;
                for (int k = 0; k < n; k++) sum += a[i][k] * a[k][j];
                product[i][j] = sum;
            }
        }
        return Arrays.deepHashCode(product);
    }

    static int clamp(int value, int low, int high) { return Math.max(low, Math.min(value, high)); }
    static int blend(int hash, int value) { return hash * 31 + clamp(value & 1023, 100, 900); }

    static long staticCalls() {
        int hash = 0;
        for (int i = 0; i < size; i++) hash = blend(hash, i);
        return hash;
    }

    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    interface Transform { int apply(int value); }
    abstract static class Stage implements Transform { public abstract int apply(int value); }
    static final class Add extends Stage { public int apply(int value) { return value + 7; } }
    static final class Scale extends Stage { public int apply(int value) { return value * 3; } }
    static final class Flip extends Stage { public int apply(int value) { return ~value; } }
    static final class Fold extends Stage { public int apply(int value) { return value ^ value >>> 3; } }

    static final Stage[] TWO_KINDS = {new Add(), new Scale(), new Add(), new Scale()};
    static final Stage[] FOUR_KINDS = {new Add(), new Scale(), new Flip(), new Fold()};

    // Three copies of one loop, so that each call site has its own profile.
    static long bimorphicCalls() {
        int value = 0;
        for (int i = 0; i < size; i++) value = TWO_KINDS[i & 3].apply(value);
        return value;
    }

    static long virtualCalls() {
        int value = 0;
        for (int i = 0; i < size; i++) value = FOUR_KINDS[i & 3].apply(value);
        return value;
    }

    static long interfaceCalls() {
        Transform[] transforms = FOUR_KINDS;
        int value = 0;
        for (int i = 0; i < size; i++) value = transforms[i & 3].apply(value);
        return value;
    }

    record Point(int x, int y) {}

    /** The objects escape into a small ring, so they are really allocated. */
    static long shortLived() {
        Point[] ring = new Point[64];
        Arrays.fill(ring, new Point(0, 1));
        for (int i = 0; i < size; i++) {
            Point old = ring[i + 1 & 63];
            ring[i & 63] = new Point(old.y, old.x + i);
        }
        return ring[0].x + ring[63].y;
    }

    record Tree(Tree left, Tree right) {
        static Tree ofDepth(int depth) {
            return depth == 0 ? new Tree(null, null) : new Tree(ofDepth(depth - 1), ofDepth(depth - 1));
        }

        int count() { return left == null ? 1 : 1 + left.count() + right.count(); }
    }

    static final Tree[] FOREST = new Tree[1024];
    static int oldest;

    /** Each tree lives until a million more nodes have been made. */
    static long longLived() {
        long nodes = 0;
        for (int i = 0; i < size / 1000; i++) {
            nodes += (FOREST[oldest++ & FOREST.length - 1] = Tree.ofDepth(9)).count();
        }
        return nodes;
    }

    /** The mean, so that collections count. */
    static long nanosPerRun(LongSupplier kernel, long checksum, long duration) {
        long start = System.nanoTime(), elapsed = 0;
        int runs = 0;
        for (; runs < MINIMUM_RUNS || elapsed < duration; runs++) {
            if (kernel.getAsLong() != checksum) throw new AssertionError("the checksum changed");
            elapsed = System.nanoTime() - start;
        }
        return elapsed / runs;
    }

    public static void main(String[] arguments) {
        Map<String, LongSupplier> kernels = new LinkedHashMap<>();
        kernels.put("int-arithmetic", Loops::intArithmetic);
        kernels.put("long-arithmetic", Loops::longArithmetic);
        kernels.put("double-arithmetic", Loops::doubleArithmetic);
        kernels.put("array-sum", Loops::arraySum);
        kernels.put("array-sieve", Loops::arraySieve);
        kernels.put("array-matrix", Loops::arrayMatrix);
        kernels.put("static-calls", Loops::staticCalls);
        kernels.put("recursive-calls", () -> fibonacci(size / 35_000));
        kernels.put("bimorphic-calls", Loops::bimorphicCalls);
        kernels.put("virtual-calls", Loops::virtualCalls);
        kernels.put("interface-calls", Loops::interfaceCalls);
        kernels.put("short-lived", Loops::shortLived);
        kernels.put("long-lived", Loops::longLived);

        for (String name : arguments.length > 0 ? Arrays.asList(arguments) : kernels.keySet()) {
            LongSupplier kernel = kernels.get(name);
            if (kernel == null) throw new IllegalArgumentException(name + " is not one of " + kernels.keySet());
            long checksum = kernel.getAsLong();
            nanosPerRun(kernel, checksum, WARM_UP_NANOS);
            System.out.println(name + " " + nanosPerRun(kernel, checksum, MEASURE_NANOS) + " " + checksum);
        }
    }
}
