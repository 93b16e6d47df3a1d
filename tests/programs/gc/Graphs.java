// Object graphs survive many collections: trees, a long list, old-to-young links, large arrays, hashes and locks.
// options: -Xmx64m
import java.util.IdentityHashMap;
import java.util.Map;

public class Graphs {
    static final class Node {
        Node left; long value; Node right;
        Node(Node left, long value, Node right) { this.left = left; this.value = value; this.right = right; }
        long sum() { return value + (left == null ? 0 : left.sum() * 3 + right.sum()); }
    }

    static Node tree(int depth, long seed) {
        return depth == 0 ? new Node(null, seed, null) : new Node(tree(depth - 1, seed * 2), seed,
            tree(depth - 1, seed + 1));
    }

    static Node latest;

    public static void main(String[] arguments) throws Throwable {
        Node list = null;
        for (int i = 0; i < 100_000; i++) list = new Node(null, i, list);
        Node[] table = new Node[300_000];
        Object[] hashed = new Object[200];
        int[] hashes = new int[hashed.length];
        Map<Object, Integer> identities = new IdentityHashMap<>();
        for (int i = 0; i < hashed.length; i++) {
            hashed[i] = i % 2 == 0 ? new Object() : new byte[i];
            hashes[i] = System.identityHashCode(hashed[i]);
            identities.put(hashed[i], i);
        }
        String interned = new StringBuilder("made at ").append("run time").toString().intern();
        System.gc();

        synchronized (hashed[0]) {
            Check.hot("churn", 4000, i -> {
                Node previous = latest;
                latest = table[i * 7919 % 1000 * 300] = tree(5, i);
                long[] large = new long[i % 100 == 0 ? 250_000 : 500];
                long dirt = large[large.length - 1] + large[0];
                large[large.length - 1] = large[0] = -1;
                if (i % 1500 == 0) System.arraycopy(table, 0, table, 1, table.length - 1);
                return dirt + (previous == null ? 0 : previous.sum());
            });
        }
        Await.inParallel(3, thread -> {
            for (int i = 0; i < 1000; i++) table[5 + thread + i % 50 * 3] = tree(4, i);
            return 0;
        });
        System.gc();

        Check.hot("table", table.length, i -> table[i] == null ? 0 : table[i].sum());
        long total = 0;
        for (Node node = list; node != null; node = node.right) total += node.value;
        int stable = 0;
        for (int i = 0; i < hashed.length; i++) {
            if (hashes[i] >= 0 && hashed[i].hashCode() == hashes[i] && identities.get(hashed[i]) == i) stable++;
        }
        Check.show("survivors", total, stable, interned == "made at run time");
    }
}
