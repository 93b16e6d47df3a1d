// release: 21
import java.util.concurrent.*;
import java.util.function.LongSupplier;

/** Virtual threads on the default scheduler. */
public class VirtualGroup {
    private static long inThreads(int count, Callable<Long> task) throws Exception {
        var tasks = new FutureTask<?>[count];
        for (int i = 0; i < count; i++) Thread.startVirtualThread(tasks[i] = new FutureTask<>(task));
        long total = 0;
        for (FutureTask<?> each : tasks) total += (Long) each.get();
        return total;
    }

    private static long below(int depth, LongSupplier work) {
        return depth == 0 ? work.getAsLong() : below(depth - 1, work) + 1;
    }

    /** The size is the depth of the stack. */
    @Sizes({1, 100})
    public static Operation yielding(int depth) {
        return () -> inThreads(16, () -> below(depth, () -> {
            for (int i = 0; i < 500; i++) Thread.yield();
            return 1;
        }));
    }

    @Sizes(2000)
    public static Operation handOver(int count) {
        return () -> {
            var queue = new ArrayBlockingQueue<Integer>(1);
            Thread.startVirtualThread(new FutureTask<>(() -> {
                for (int i = 0; i < count; i++) queue.put(i);
                return null;
            }));
            return inThreads(1, () -> {
                long total = 0;
                for (int i = 0; i < count; i++) total += queue.take();
                return total;
            });
        };
    }

    @Sizes(2000)
    public static Operation startAndJoin(int count) {
        return () -> inThreads(count, () -> 1L);
    }

    @Sizes(5000)
    public static Operation contendedMonitor(int count) {
        return () -> {
            long[] balance = {0};
            inThreads(16, () -> {
                for (int i = 0; i < count; i++) {
                    synchronized (balance) {
                        balance[0] += i;
                    }
                }
                return 0L;
            });
            return balance[0];
        };
    }
}
