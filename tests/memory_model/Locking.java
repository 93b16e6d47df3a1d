// Locks that are merged, removed or inflated, and the hash code that shares their header.
package memory_model;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;
import org.openjdk.jcstress.infra.results.I_Result;

public class Locking {
    @JCStressTest
    @Outcome(id = "4", expect = ACCEPTABLE, desc = "No increment was lost")
    @State
    public static class CoarsenedAgainstInflated {
        int count;

        private synchronized void increment() {
            count++;
        }

        @Actor
        public void coarsened() {
            increment();
            increment();
        }

        /** An interrupted wait inflates the lock without sleeping. */
        @Actor
        public synchronized void inflated() {
            increment();
            Thread.currentThread().interrupt();
            try {
                wait();
            } catch (InterruptedException expected) {
                increment();
            }
        }

        @Arbiter
        public void after(I_Result r) {
            r.r1 = count;
        }
    }

    /** The lock is elided until its object escapes, and must really be held from then on. */
    @JCStressTest
    @Outcome(id = {"-1", "2"}, expect = ACCEPTABLE, desc = "Unpublished, or after the writer's block")
    @State
    public static class EscapeWhileLocked {
        static class Box {
            int value;
        }

        volatile Box shared;

        @Actor
        public void writer() {
            Box box = new Box();
            synchronized (box) {
                box.value = 1;
                shared = box;
                box.value = 2;
            }
        }

        @Actor
        public void reader(I_Result r) {
            Box seen = shared;
            if (seen == null) {
                r.r1 = -1;
                return;
            }
            synchronized (seen) {
                r.r1 = seen.value;
            }
        }
    }

    @JCStressTest
    @Outcome(id = "1, 2", expect = ACCEPTABLE, desc = "One hash code, and no increment was lost")
    @State
    public static class HashAgainstLock {
        final Object lock = new Object();
        int inside, outside, count;

        @Actor
        public void hashInside() {
            synchronized (lock) {
                inside = lock.hashCode();
                count++;
            }
        }

        @Actor
        public void hashOutside() {
            outside = System.identityHashCode(lock);
            synchronized (lock) {
                count++;
            }
        }

        @Arbiter
        public void after(II_Result r) {
            r.r1 = inside == outside && inside == lock.hashCode() ? 1 : 0;
            r.r2 = count;
        }
    }
}
