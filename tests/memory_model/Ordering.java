// The order in which one thread sees another's loads and stores.
package memory_model;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE_INTERESTING;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.III_Result;
import org.openjdk.jcstress.infra.results.II_Result;

public class Ordering {
    private static final VarHandle INTS = MethodHandles.arrayElementVarHandle(int[].class);

    @JCStressTest
    @Outcome(id = {"0, 1", "1, 0", "1, 1"}, expect = ACCEPTABLE, desc = "A store came first")
    @State
    public static class VolatileStoreThenLoad {
        volatile int left;
        volatile long right;

        @Actor
        public void first(II_Result r) {
            left = 1;
            r.r1 = (int) right;
        }

        @Actor
        public void second(II_Result r) {
            right = 1;
            r.r2 = left;
        }
    }

    /** A full fence and a volatile store through a handle are compiled in different ways. */
    @JCStressTest
    @Outcome(id = {"0, 1", "1, 0", "1, 1"}, expect = ACCEPTABLE, desc = "A store came first")
    @State
    public static class FencedStoreThenLoad {
        final int[] cells = new int[2];

        @Actor
        public void fenced(II_Result r) {
            INTS.setOpaque(cells, 0, 1);
            VarHandle.fullFence();
            r.r1 = (int) INTS.getOpaque(cells, 1);
        }

        @Actor
        public void throughHandle(II_Result r) {
            INTS.setVolatile(cells, 1, 1);
            r.r2 = (int) INTS.getVolatile(cells, 0);
        }
    }

    /** The control: a run that never sees "0, 0" here has had too few races to judge the two tests above. */
    @JCStressTest
    @Outcome(id = {"0, 1", "1, 0", "1, 1"}, expect = ACCEPTABLE, desc = "A store came first")
    @Outcome(id = "0, 0", expect = ACCEPTABLE_INTERESTING, desc = "A load passed a store")
    @State
    public static class PlainStoreThenLoad {
        int left, right;

        @Actor
        public void first(II_Result r) {
            left = 1;
            r.r1 = right;
        }

        @Actor
        public void second(II_Result r) {
            right = 1;
            r.r2 = left;
        }
    }

    /** The first load of the data must not stand in for the second. */
    @JCStressTest
    @Outcome(id = {"., 0, .", "., 1, 7"}, expect = ACCEPTABLE, desc = "The flag implies the data")
    @State
    public static class ReloadAfterAcquire {
        final int[] flag = new int[1];
        int data;

        @Actor
        public void writer() {
            data = 7;
            INTS.setRelease(flag, 0, 1);
        }

        @Actor
        public void reader(III_Result r) {
            int before = data;
            int seen = (int) INTS.getAcquire(flag, 0);
            int after = data;
            r.r1 = before;
            r.r2 = seen;
            r.r3 = after;
        }
    }

    /** These fences make no instruction, but the store of 1 is not dead and the last load is not redundant. */
    @JCStressTest
    @Outcome(id = {"., 0, .", "., 1, [12]"}, expect = ACCEPTABLE, desc = "The flag implies the data")
    @State
    public static class LightFences {
        int data, flag;

        @Actor
        public void writer() {
            data = 1;
            VarHandle.releaseFence();
            flag = 1;
            data = 2;
        }

        @Actor
        public void reader(III_Result r) {
            int before = data;
            int seen = flag;
            VarHandle.acquireFence();
            int after = data;
            r.r1 = before;
            r.r2 = seen;
            r.r3 = after;
        }
    }

    /** The compiler cannot tell that the arrays are one, so sharing the outer loads would turn time back. */
    @JCStressTest
    @Outcome(id = {"0, 0, [012]", "[01], 1, [12]", "[012], 2, 2"}, expect = ACCEPTABLE, desc = "Values only grow")
    @State
    public static class OpaqueCoherence {
        int[] cell = new int[1];
        int[] alias = cell;

        @Actor
        public void writer() {
            INTS.setOpaque(cell, 0, 1);
            INTS.setOpaque(cell, 0, 2);
        }

        @Actor
        public void reader(III_Result r) {
            int[] one = cell, other = alias;
            int first = (int) INTS.getOpaque(one, 0);
            int second = (int) INTS.getOpaque(other, 0);
            int third = (int) INTS.getOpaque(one, 0);
            r.r1 = first;
            r.r2 = second;
            r.r3 = third;
        }
    }
}
