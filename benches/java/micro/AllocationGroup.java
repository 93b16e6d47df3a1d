import java.util.*;

/** Allocation by lifetime, stores into old objects, and boxing. */
public class AllocationGroup {
    record Vector(double x, double y) {
        Vector plus(Vector other) { return new Vector(x + other.x, y + other.y); }
        Vector times(double factor) { return new Vector(x * factor, y * factor); }
        double dot(Vector other) { return x * other.x + y * other.y; }
    }

    @Sizes(1000)
    public static Operation temporaries(int count) {
        double[] times = Inputs.doubles(count, 1);
        Vector origin = new Vector(1, 2), velocity = new Vector(0.5, -0.25);
        return () -> {
            double sum = 0;
            for (double time : times) sum += origin.plus(velocity.times(time)).dot(new Vector(time, 1));
            return Double.doubleToLongBits(sum);
        };
    }

    record Event(int id, long time, String source) {}

    @Sizes(1000)
    public static Operation shortLived(int count) {
        return () -> {
            long sum = 0;
            for (int i = 0; i < count; i++) sum += Blackhole.consume(new Event(i, sum, "sensor")).id();
            return sum;
        };
    }

    @Sizes({16, 8192})
    public static Operation arrays(int length) {
        return () -> {
            long total = 0;
            for (int i = 0; i < 100; i++) total += Blackhole.consume(new byte[length + i % 8]).length;
            return total;
        };
    }

    record Tree(Tree left, Tree right) {
        static Tree ofDepth(int depth) {
            return depth == 0 ? new Tree(null, null) : new Tree(ofDepth(depth - 1), ofDepth(depth - 1));
        }

        int count() { return left == null ? 1 : 1 + left.count() + right.count(); }
    }

    /** Each tree lives until four million more nodes have been made. */
    @Sizes(4096)
    public static Operation longLived(int trees) {
        var forest = new ArrayDeque<Tree>();
        while (forest.size() < trees) forest.add(Tree.ofDepth(9));
        return () -> {
            forest.add(Tree.ofDepth(9));
            return forest.remove().count();
        };
    }

    static class Account {
        Event latest;
        Account partner;
    }

    @Sizes(200_000)
    public static Operation storesIntoOld(int count) {
        Account[] accounts = new Account[count];
        Arrays.setAll(accounts, i -> new Account());
        System.gc();
        int[] visits = Inputs.ints(count / 10, count);
        return () -> {
            Account previous = accounts[0];
            for (int id : visits) {
                Account account = accounts[id];
                account.latest = new Event(id, 0, "login");
                account.partner = previous;
                previous = account;
            }
            return previous.partner.latest.id();
        };
    }

    @Sizes(1000)
    public static Operation boxing(int count) {
        int[] numbers = Inputs.ints(count, 1000);
        return () -> {
            List<Integer> boxes = new ArrayList<>();
            for (int number : numbers) boxes.add(number);
            Long sum = 0L;
            for (Integer box : boxes) sum += box;
            return sum;
        };
    }
}
