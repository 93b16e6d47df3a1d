// Virtual threads that unmount while they hold a monitor, to enter one, and in Object.wait; scoped values.
// options: -Djdk.virtualThreadScheduler.parallelism=2 -Djdk.virtualThreadScheduler.maxPoolSize=2
// release: 25
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;

public class VirtualMonitors {
    static final ScopedValue<Integer> NUMBER = ScopedValue.newInstance();
    static final Object LOCK = new Object();
    static int counter, turn;

    public static void main(String[] arguments) throws Throwable {
        holding();
        contending();
        waiting();
    }

    /** More threads than carriers, so none of this ends unless they unmount. */
    static List<Thread> startAll(int count, Check.Step step) {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int number = i;
            threads.add(VirtualThreads.start(() -> ScopedValue.where(NUMBER, number).call(() -> step.run(number))));
        }
        return threads;
    }

    static void joinAll(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) thread.join();
    }

    static void holding() throws InterruptedException {
        var allInside = new CountDownLatch(8);
        joinAll(startAll(8, number -> {
            Object outer = new Object(), inner = new Object();
            synchronized (outer) {
                synchronized (inner) {
                    inner.wait(1);
                    allInside.countDown();
                    allInside.await();
                    if (!Thread.holdsLock(outer) || !Thread.holdsLock(inner)) System.out.println("lost a lock");
                }
            }
            if (Thread.holdsLock(outer) || NUMBER.get() != number) System.out.println("wrong state");
            return 0;
        }));
        List<Thread> blocked;
        synchronized (LOCK) {
            blocked = startAll(8, number -> {
                synchronized (LOCK) {
                    return counter++;
                }
            });
            for (Thread thread : blocked) Await.state(thread, Thread.State.BLOCKED);
            System.gc();
            Check.show("blocked in", blocked.getLast().getStackTrace()[0].getMethodName());
        }
        joinAll(blocked);
        Check.show("entered", counter);
    }

    static synchronized double increment(int round, double carried) {
        int before = counter;
        if (round % 3 == 0) Thread.yield();
        counter = before + 1;
        return carried + NUMBER.orElse(0);
    }

    static void contending() throws InterruptedException {
        Check.Step step = number -> {
            double total = 0;
            for (int round = 0; round < 600; round++) total = increment(round, total);
            if (total != 600.0 * NUMBER.orElse(0)) System.out.println("wrong total");
            return 0;
        };
        List<Thread> threads = startAll(6, step);
        Await.inParallel(2, step);
        joinAll(threads);
        Check.show("contended", counter);
    }

    static void waiting() throws InterruptedException {
        joinAll(startAll(5, number -> {
            for (int round = 0; round < 200; round++) {
                synchronized (LOCK) {
                    synchronized (LOCK) {
                        while (turn % 5 != number) LOCK.wait(round % 2);
                    }
                    turn++;
                    LOCK.notifyAll();
                }
            }
            return 0;
        }));
        Check.show("turns", turn);

        Thread waiter = VirtualThreads.start(() -> {
            Check.attempt("unowned", () -> {
                LOCK.wait();
                return "returned";
            });
            synchronized (LOCK) {
                try {
                    LOCK.wait();
                } catch (InterruptedException thrown) {
                    Check.show("interrupted", thrown, Thread.holdsLock(LOCK), Thread.interrupted());
                }
            }
        });
        Await.state(waiter, Thread.State.WAITING);
        Check.show("waiting in", VirtualThreads.methods(Arrays.stream(waiter.getStackTrace())));
        waiter.interrupt();
        waiter.join();
    }
}
