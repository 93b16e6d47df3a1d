// The messages of exceptions that the VM throws, from cold code and again after the same code was hot.
// options: -Xbatch
import java.util.List;

public class Messages {
    static class Node {
        Node next; int value; long[] longs; static Node root;
        Node next() { return next; }
        int add(int a, String b, long[] c) { return a; }
    }

    static int evaluate(int form, Node node, Object object, int[][] grid, int n) {
        switch (form) {
            case 0: return node.value;
            case 1: return node.next.value = 3;
            case 2: return node.next().add(1, "", null);
            case 3: return node.longs.length;
            case 4: return grid[0][0];
            case 5: return (int) (node.longs[0] = 1);
            case 6: return Node.root.next.value;
            case 7: synchronized (node.next) { return 0; }
            case 8: return ((String) object).length();
            case 9: return ((CharSequence) object).length();
            case 10: return 10 / n;
            case 11: return (int) (10L % n);
            case 12: return grid[n - 1].length;
            case 13: return new byte[n - 1].length;
            case 14: return new Node[1][n - 1].length;
            default: ((Object[]) new String[1])[0] = object; return 0;
        }
    }

    static void failures() {
        Node.root = new Node();
        for (int form = 0; form < 16; form++) {
            int chosen = form;
            Check.attempt("form " + form, () -> evaluate(chosen, chosen == 0 ? null : new Node(), 1, new int[1][], 0));
        }
    }

    public static void main(String[] arguments) throws Throwable {
        failures();
        Node node = Node.root = new Node();
        node.next = node;
        node.longs = new long[1];
        int[][] grid = {{1}};
        Check.hot("hot", 100_000, i -> evaluate(i & 15, node, "text", grid, 1));
        failures();

        Integer missing = null;
        RuntimeException nothing = null;
        List<String> list = null;
        Check.attempt("unbox", () -> missing + 1);
        Check.attempt("throw", () -> { throw nothing; });
        Check.attempt("interface", () -> list.get(0));
        Check.attempt("explicit", () -> { throw new NullPointerException(); });
        Check.attempt("cast to own class", () -> (Node) (Object) "text");
        Check.attempt("cast between own classes", () -> (Messages) (Object) node);
        Check.attempt("cast of array", () -> (long[]) (Object) grid);
        Check.attempt("huge", () -> new long[Integer.MAX_VALUE]);
        Check.attempt("clone", () -> new Messages().clone());
        Check.attempt("notify", () -> { node.notify(); return null; });
        copy(new int[2], 1, new int[2], 0, 2);
        copy(new String[2], 0, new String[2], -1, 1);
        copy(new byte[2], 0, new byte[2], 0, -1);
        copy(new int[2], 0, new long[2], 0, 1);
        copy(new int[2], 0, new Object[2], 0, 1);
        copy("text", 0, new int[2], 0, 1);
        copy(new Object[] {1}, 0, new String[1], 0, 1);
    }

    static void copy(Object source, int from, Object target, int to, int length) {
        Check.attempt("arraycopy", () -> { System.arraycopy(source, from, target, to, length); return null; });
    }
}
