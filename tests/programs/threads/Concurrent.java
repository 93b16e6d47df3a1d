// java.util.concurrent under contention.
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

public class Concurrent {
    static class Fibonacci extends RecursiveTask<Integer> {
        final int n;
        Fibonacci(int n) { this.n = n; }

        @Override protected Integer compute() {
            if (n < 2) return n;
            ForkJoinTask<Integer> left = new Fibonacci(n - 1).fork();
            return new Fibonacci(n - 2).compute() + left.join();
        }
    }

    static int guarded, payload;
    static volatile int turn;

    public static void main(String[] arguments) throws Throwable {
        ConcurrentHashMap<Integer, Integer> map = new ConcurrentHashMap<>();
        ConcurrentLinkedQueue<Integer> queue = new ConcurrentLinkedQueue<>();
        AtomicLong atomic = new AtomicLong();
        LongAdder adder = new LongAdder();
        Lock lock = new ReentrantLock();
        CyclicBarrier barrier = new CyclicBarrier(4);
        Await.inParallel(4, thread -> {
            for (int i = 0; i < 8000; i++) {
                if (i % 2000 == 0) barrier.await();
                map.merge(i % 500, 1, Integer::sum);
                queue.add(i);
                adder.add(queue.poll());
                atomic.updateAndGet(value -> value + thread);
                lock.lock();
                try { guarded++; } finally { lock.unlock(); }
            }
            return 0;
        });
        Check.show("totals", map.size(), map.get(7), adder, atomic, guarded, queue.isEmpty());

        Await.inParallel(2, thread -> {
            for (int i = thread; i < 400; i += 2) {
                while (turn != i) Thread.yield();
                payload += i;
                turn = i + 1;
            }
            return 0;
        });
        Check.show("published through a volatile", payload);

        ScheduledExecutorService pool = Executors.newScheduledThreadPool(2);
        Check.show("futures", pool.schedule(() -> "later", 10, TimeUnit.MILLISECONDS).get(),
            CompletableFuture.supplyAsync(() -> 6, pool)
            .thenCombine(CompletableFuture.supplyAsync(() -> 7), (a, b) -> a * b).get(),
            pool.invokeAny(List.<Callable<Integer>>of(() -> 1)), new ForkJoinPool(3).invoke(new Fibonacci(20)));
        Check.fails("failed task", () -> pool.submit(() -> 1 / (turn - 400)).get());
        Check.fails("timeout", () -> new CompletableFuture<>().get(5, TimeUnit.MILLISECONDS));
        pool.shutdown();
        Check.show("terminated", pool.awaitTermination(1, TimeUnit.MINUTES));
    }
}
