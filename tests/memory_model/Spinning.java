// Loads that must stay in their loops.
package memory_model;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Mode;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.Signal;
import org.openjdk.jcstress.annotations.State;

public class Spinning {
    private static final VarHandle INTS = MethodHandles.arrayElementVarHandle(int[].class);

    @JCStressTest(Mode.Termination)
    @Outcome(id = "TERMINATED", expect = ACCEPTABLE, desc = "The loop saw the store")
    @State
    public static class OnOpaque {
        final int[] flag = new int[1];

        @Actor
        public void spin() {
            while ((int) INTS.getOpaque(flag, 0) == 0) {}
        }

        @Signal
        public void stop() {
            INTS.setOpaque(flag, 0, 1);
        }
    }

    /** The loop stores nothing, so only the volatile load keeps the plain one in it. */
    @JCStressTest(Mode.Termination)
    @Outcome(id = "TERMINATED", expect = ACCEPTABLE, desc = "The loop saw the store")
    @State
    public static class BesideVolatile {
        int data;
        volatile int flag;

        @Actor
        public void spin() {
            while ((flag & data) == 0) {}
        }

        @Signal
        public void stop() {
            data = 1;
            flag = 1;
        }
    }

    /** Merging the locks of successive turns would shut the other thread out. */
    @JCStressTest(Mode.Termination)
    @Outcome(id = "TERMINATED", expect = ACCEPTABLE, desc = "The loop saw the store")
    @State
    public static class UnderLock {
        boolean stopped;

        private synchronized boolean isStopped() {
            return stopped;
        }

        @Actor
        public void spin() {
            while (!isStopped()) {}
        }

        @Signal
        public synchronized void stop() {
            stopped = true;
        }
    }
}
