// Monitors: contention, recursion, deep nesting, wait and notify, and the states that they put threads in.
import java.util.ArrayDeque;

public class Monitors {
    static long counter;
    static synchronized void add(int n) { counter += n; }

    static class Channel {
        private final ArrayDeque<Integer> items = new ArrayDeque<>();

        synchronized void put(int item) throws InterruptedException {
            while (items.size() == 4) wait();
            items.add(item);
            notifyAll();
        }

        synchronized int take() throws InterruptedException {
            while (items.isEmpty()) wait();
            notifyAll();
            return items.remove();
        }
    }

    static int nest(Object[] locks, int depth) {
        if (depth == 0) return Thread.holdsLock(locks[1]) ? 1 : 0;
        synchronized (locks[depth % locks.length]) {
            return nest(locks, depth - 1) + 1;
        }
    }

    public static void main(String[] arguments) throws Throwable {
        Await.inParallel(4, thread -> {
            for (int i = 0; i < 50_000; i++) {
                synchronized (Monitors.class) { add(thread); counter++; }
            }
            return 0;
        });
        Check.show("contended", counter);

        Object[] locks = new Object[150];
        java.util.Arrays.setAll(locks, i -> new Object());
        Object[] pair = {locks[0], locks[1]};
        Check.hot("alternating", i -> nest(pair, 5));
        Check.show("deep", nest(locks, 400), Thread.holdsLock(locks[1]));

        Channel channel = new Channel();
        Thread producer = Await.start(() -> { for (int i = 0; i < 3000; i++) channel.put(i); });
        Check.hot("channel", 3000, i -> channel.take());
        producer.join();

        Object lock = new Object();
        boolean[] woken = {false};
        Thread waiter;
        synchronized (lock) {
            waiter = Await.start(() -> {
                synchronized (lock) {
                    synchronized (lock) { while (!woken[0]) lock.wait(); }
                    Check.show("recursion restored", Thread.holdsLock(lock));
                }
            });
            Await.state(waiter, Thread.State.BLOCKED);
        }
        Await.state(waiter, Thread.State.WAITING);
        System.gc();
        synchronized (lock) {
            long start = System.nanoTime();
            lock.wait(20);
            Check.show("timed wait", System.nanoTime() - start >= 19_000_000);
            woken[0] = true;
            lock.notify();
            Await.state(waiter, Thread.State.BLOCKED);
        }
        waiter.join();
        Check.fails("not the owner", lock::wait);
        Check.fails("negative timeout", () -> { synchronized (lock) { lock.wait(-1); } });
    }
}
