// A full heap clears soft references, then throws OutOfMemoryError, and the program recovers.
// options: -Xmx32m
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;

public class OutOfMemory {
    static final class Link {
        final Link next; final long[] ballast;
        Link(Link next, int size) { this.next = next; ballast = new long[size]; }
    }

    static Link chain;

    static void exhaust(int size) {
        long bytes = 0;
        try {
            for (; ; bytes += 8L * size) chain = new Link(chain, size);
        } catch (OutOfMemoryError e) {
            chain = null;
            Check.show("exhausted", e.getMessage(), bytes > 12 << 20, bytes <= 32 << 20);
        }
    }

    public static void main(String[] arguments) throws Throwable {
        long max = Runtime.getRuntime().maxMemory();
        Check.show("limit", max > 24 << 20 && max <= 32 << 20, Runtime.getRuntime().totalMemory() <= max);
        Check.attempt("one array", () -> new byte[64 << 20]);
        Check.attempt("many dimensions", () -> new long[64][100_000].length);

        List<SoftReference<byte[]>> cache = new ArrayList<>();
        for (int i = 0; i < 300; i++) cache.add(new SoftReference<>(new byte[200_000]));
        Check.show("soft references gave way", cache.stream().anyMatch(entry -> entry.get() == null));

        exhaust(1000);
        Check.show("all cleared", cache.stream().allMatch(entry -> entry.get() == null));
        Await.start(() -> exhaust(40_000)).join();
        Check.hot("recovered", 100, i -> new byte[1 << 20].length);
    }
}
