import java.lang.ref.*;
import java.util.*;

/**
 * Keeps a heap busy, and prints its steps a second and the longest time between two looks at the clock.
 * Arguments: a shape, the MiB to keep alive, and the seconds to run. {@code scripts/time-collector} drives it.
 */
public class Churn {
    /** With its payload it takes 64 bytes. */
    static final class Entry {
        final long[] payload = new long[3];
        final int key;
        Entry next;

        Entry(int key) {
            this.key = key;
            payload[1] = key;
        }

        void check(int expected) {
            if (key != expected || payload[1] != expected) throw new AssertionError(key + " is not " + expected);
        }
    }

    interface Shape {
        void step(int random);

        /** Fails unless what should be alive is intact. */
        default void check() {}
    }

    static final int ENTRIES_PER_MIB = 1 << 14;
    static Object sink;

    static int below(int bound, int random) {
        return (int) (Integer.toUnsignedLong(random) * bound >>> 32);
    }

    /** Entries in rows of {@code 1 << shift}, replaced at random. */
    static Shape table(int count, int shift) {
        int mask = (1 << shift) - 1;
        Entry[][] rows = new Entry[(count - 1 >> shift) + 1][Math.min(count, mask + 1)];
        for (int key = 0; key < count; key++) rows[key >> shift][key & mask] = new Entry(key);
        return new Shape() {
            public void step(int random) {
                int key = below(count, random);
                rows[key >> shift][key & mask] = new Entry(key);
            }

            public void check() {
                for (int key = 0; key < count; key++) rows[key >> shift][key & mask].check(key);
            }
        };
    }

    /** One chain, which grows at one end and is cut at the other. */
    static Shape list(int count) {
        var list = new Shape() {
            Entry first = new Entry(0), last = first;

            void append() {
                last = last.next = new Entry(last.key + 1);
            }

            public void step(int random) {
                append();
                Entry dropped = first;
                first = dropped.next;
                dropped.next = null;
            }

            public void check() {
                int key = first.key;
                for (Entry entry = first; entry != null; entry = entry.next) entry.check(key++);
                if (key - first.key != count) throw new AssertionError("the list's length has changed");
            }
        };
        for (int i = 1; i < count; i++) list.append();
        return list;
    }

    /** Each thread works a little every tenth of a second, a hundred frames deep. */
    static Shape withThreads(Shape shape, int count) {
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> serve(shape, new SplittableRandom(), 100));
            thread.setDaemon(true);
            thread.start();
        }
        return shape;
    }

    static void serve(Shape shape, SplittableRandom random, int depth) {
        Entry local = new Entry(depth);
        if (depth > 0) serve(shape, random, depth - 1);
        while (depth == 0) {
            for (int i = 0; i < 16; i++) shape.step(random.nextInt());
            java.util.concurrent.locks.LockSupport.parkNanos(random.nextLong(200_000_000));
        }
        sink = local;
    }

    record Tree(Tree left, Tree right) {
        static Tree ofDepth(int depth) {
            return depth == 0 ? new Tree(null, null) : new Tree(ofDepth(depth - 1), ofDepth(depth - 1));
        }
    }

    /** Trees of many sizes that die at once, beside a forest that stays. */
    static Shape trees(int mebibytes) {
        Tree[] forest = new Tree[mebibytes];
        Arrays.setAll(forest, i -> Tree.ofDepth(15));
        return new Shape() {
            int turn;

            public void step(int random) {
                sink = Tree.ofDepth(Integer.numberOfTrailingZeros(++turn | 1 << 18));
            }

            public void check() {
                sink = forest;
            }
        };
    }

    /** A cache of texts of many lengths, which evicts the least recently used. */
    static Shape cache(int count) {
        var cache = new LinkedHashMap<Integer, String>(16, 0.75f, true) {
            protected boolean removeEldestEntry(Map.Entry<Integer, String> eldest) {
                return size() > count;
            }
        };
        Shape shape = random -> cache.computeIfAbsent(below(2 * count, random), key -> key + "x".repeat(key % 300));
        for (int i = 0; cache.size() < count; i++) shape.step(i * 0x9E3779B9);
        return shape;
    }

    /** Buffers of up to 64 KiB, replaced at random. */
    static Shape buffers(int mebibytes) {
        byte[][] buffers = new byte[32 * mebibytes][];
        Arrays.setAll(buffers, i -> new byte[32 << 10]);
        return random -> buffers[below(buffers.length, random)] = new byte[random & 0xFFFF];
    }

    /** Entries that are held strongly for a while, and weakly for longer. */
    static Shape weak(int count) {
        Entry[] table = new Entry[count];
        Reference<?>[] watchers = new Reference<?>[count];
        Shape shape = random -> {
            Reference<?> watcher = new WeakReference<>(table[below(count, random)] = new Entry(0));
            int place = below(count, random * 0x9E3779B9);
            sink = watchers[place] == null ? null : watchers[place].get();
            watchers[place] = watcher;
        };
        for (int i = 0; i < 3 * count; i++) shape.step(i * 0x2545F491);
        return shape;
    }

    static Shape shape(String name, int mebibytes) {
        int count = mebibytes * ENTRIES_PER_MIB;
        return switch (name) {
            case "idle" -> random -> {};
            case "garbage" -> random -> sink = new Entry(random);
            case "table" -> table(count, 12);
            case "array" -> table(count, 30);
            case "list" -> list(count);
            case "threads" -> withThreads(table(count, 12), 500);
            case "trees" -> trees(mebibytes);
            case "cache" -> cache(count / 4);
            case "buffers" -> buffers(mebibytes);
            case "weak" -> weak(count / 2);
            default -> throw new IllegalArgumentException("no shape " + name);
        };
    }

    static void run(Shape shape, double seconds, boolean reports) {
        final int batch = 32;
        long start = System.nanoTime(), last = start, longest = 0, steps = 0, state = start | 1;
        while (last - start < seconds * 1e9) {
            for (int i = 0; i < batch; i++) {
                state = state * 6364136223846793005L + 1442695040888963407L;
                shape.step((int) (state >>> 32));
            }
            long now = System.nanoTime();
            longest = Math.max(longest, now - last);
            last = now;
            steps += batch;
        }
        if (reports) System.out.println("result " + (long) (steps / ((last - start) / 1e9)) + " " + longest / 1e6);
    }

    public static void main(String[] arguments) {
        Shape shape = shape(arguments[0], Integer.parseInt(arguments[1]));
        double seconds = Double.parseDouble(arguments[2]);
        run(shape, seconds / 4, false);
        System.out.println("measuring");
        run(shape, seconds, true);
        shape.check();
    }
}
