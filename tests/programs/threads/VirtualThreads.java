// Virtual threads on one carrier: unmounting with live frames, pinning, scoped values, interrupts and stack traces.
// options: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1 -Xbatch
// release: 21
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

public class VirtualThreads {
    static volatile boolean isReleased;

    public static void main(String[] arguments) throws Throwable {
        keepsFrames();
        handsOver();
        traces();
        pins();
        overflows();
        Thread sleeper = start(() -> Check.attempt("sleep", () -> {
            Thread.sleep(1_000_000);
            return "slept";
        }));
        Await.state(sleeper, Thread.State.TIMED_WAITING);
        sleeper.interrupt();
        sleeper.join();
    }

    static Thread start(Check.Action action) {
        return Thread.ofVirtual().start(() -> {
            try {
                action.run();
            } catch (Throwable thrown) {
                thrown.printStackTrace(System.out);
            }
        });
    }

    static long descend(int depth, long wide, double real, String text) {
        int[] own = {depth};
        if (depth == 0) {
            Thread.yield();
            if (wide % 7 == 0) throw new IllegalStateException(text);
            return wide % 7 == 1 ? new Throwable().getStackTrace().length : text.length();
        }
        long below = descend(depth - 1, wide + depth, real / 2, text + depth % 10);
        if (depth % 50 == 0) Thread.yield();
        return Check.mix(below, wide) + (long) real + text.hashCode() + own[0];
    }

    static void keepsFrames() throws InterruptedException {
        AtomicLong sum = new AtomicLong();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            int seed = i;
            threads.add(start(() -> {
                Thread self = Thread.currentThread();
                for (int round = 0; round < 60; round++) {
                    try {
                        sum.addAndGet(descend((seed + round * 7) % 170, round, seed * 1e9, "t" + seed));
                    } catch (IllegalStateException thrown) {
                        sum.addAndGet(thrown.getMessage().hashCode());
                    }
                    if (seed == 0 && round % 30 == 0) System.gc();
                    if (Thread.currentThread() != self) System.out.println("another thread");
                }
            }));
        }
        for (Thread thread : threads) thread.join();
        Check.show("frames", sum);
    }

    static void handsOver() throws InterruptedException {
        var queue = new ArrayBlockingQueue<Integer>(1);
        start(() -> {
            for (int i = 0; i < 2000; i++) queue.put(i);
        });
        start(() -> Check.hot("handed over", 2000, index -> queue.take())).join();
    }

    static List<String> methods(Stream<StackTraceElement> trace) {
        return trace.map(frame -> frame.getClassName() + "." + frame.getMethodName()).toList();
    }

    static int parkBelow(int depth) {
        if (depth != 0) return parkBelow(depth - 1) + 1;
        while (!Thread.interrupted()) LockSupport.park();
        return 0;
    }

    static void traces() throws InterruptedException {
        Thread parked = start(() -> {
            Check.show("own trace", methods(Arrays.stream(new Throwable().getStackTrace())));
            var walker = StackWalker.getInstance();
            List<String> walked = walker.walk(frames -> methods(frames.map(frame -> frame.toStackTraceElement())));
            Check.show("walked", walked);
            while (!isReleased) LockSupport.park();
        });
        Thread deep = start(() -> parkBelow(300));
        Await.state(deep, Thread.State.WAITING);
        Check.show("deep", deep.getStackTrace().length);
        deep.interrupt();
        deep.join();
        Await.state(parked, Thread.State.WAITING);
        Check.show("parked", methods(Arrays.stream(parked.getStackTrace())));

        var hasStarted = new AtomicLong();
        Thread spinning = start(() -> {
            for (hasStarted.set(1); !isReleased; ) Thread.onSpinWait();
        });
        Await.until(() -> hasStarted.get() != 0);
        Check.show("mounted", methods(Arrays.stream(spinning.getStackTrace())).reversed().subList(0, 3));
        Thread.getAllStackTraces().forEach((thread, trace) -> {
            if (thread.getName().startsWith("ForkJoinPool-1-worker")) {
                Check.show("carrier", methods(Arrays.stream(trace)).subList(0, 2));
            }
        });
        isReleased = true;
        LockSupport.unpark(parked);
        parked.join();
        spinning.join();
        Check.show("ended", parked.getStackTrace().length, parked.getState());
    }

    /** The only carrier runs nothing else while a class's initialiser sleeps. */
    static class Pinning {
        static final CountDownLatch OTHER_RAN = new CountDownLatch(1);

        static class Slow {
            static long remaining;

            static {
                start(OTHER_RAN::countDown);
                LockSupport.parkNanos(30_000_000);
                remaining = OTHER_RAN.getCount();
            }
        }
    }

    static void pins() throws InterruptedException {
        start(() -> {
            Check.show("pinned by an initialiser", Pinning.Slow.remaining);
            Pinning.OTHER_RAN.await();
        }).join();
    }

    static int recurse(int depth) {
        if (depth == 2000) Thread.yield();
        return recurse(depth + 1) + 1;
    }

    static void overflows() throws InterruptedException {
        start(() -> Check.fails("overflow", () -> recurse(1))).join();
    }
}
