// Accesses that must be whole, and must leave their neighbours alone.
package memory_model;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.IIII_Result;
import org.openjdk.jcstress.infra.results.III_Result;
import org.openjdk.jcstress.infra.results.II_Result;

public class Atomicity {
    private static final VarHandle BYTES = MethodHandles.arrayElementVarHandle(byte[].class);
    private static final VarHandle SHORTS = MethodHandles.arrayElementVarHandle(short[].class);

    /** JLS 17.7 lets the plain field tear, but programs count on a 64-bit VM not to do so. */
    @JCStressTest
    @Outcome(id = "(0|64), (0|64), (0|64)", expect = ACCEPTABLE, desc = "No bits or all")
    @State
    public static class WideValues {
        private static final double ALL_BITS = Double.longBitsToDouble(-1);

        byte misaligning;
        long plain;
        volatile long integer;
        volatile double real;

        @Actor
        public void writer() {
            plain = -1;
            integer = -1;
            real = ALL_BITS;
        }

        @Actor
        public void reader(III_Result r) {
            r.r1 = Long.bitCount(plain);
            r.r2 = Long.bitCount(integer);
            r.r3 = Long.bitCount(Double.doubleToRawLongBits(real));
        }
    }

    /** A vectorised loop must not write back the elements that it passes over or stops short of (JLS 17.6). */
    @JCStressTest
    @Outcome(id = "0, 0", expect = ACCEPTABLE, desc = "No store was lost")
    @State
    public static class NeighbouringElements {
        final byte[] bytes = new byte[80];
        final boolean[] flags = new boolean[bytes.length];
        int border = 37;

        private void update(int from, int to, int parity) {
            for (int i = from; i < to; i++) bytes[i]++;
            for (int i = 0; i < flags.length; i++) {
                if ((i & 1) == parity) flags[i] = true;
            }
        }

        @Actor
        public void lower() {
            update(0, border, 0);
        }

        @Actor
        public void upper() {
            update(border, bytes.length, 1);
        }

        @Arbiter
        public void countWrong(II_Result r) {
            for (byte value : bytes) r.r1 += value == 1 ? 0 : 1;
            for (boolean flag : flags) r.r2 += flag ? 0 : 1;
        }
    }

    /** The sums wrap around, and must carry nothing into the next element. */
    @JCStressTest
    @Outcome(id = {"-1, 0, 1, 5", "0, -1, 1, 5"}, expect = ACCEPTABLE, desc = "One addition followed the other")
    @State
    public static class ByteGetAndAdd {
        final byte[] bytes = {-1, 0};

        @Actor
        public void first(IIII_Result r) {
            r.r1 = (byte) BYTES.getAndAdd(bytes, 0, (byte) 1);
        }

        @Actor
        public void second(IIII_Result r) {
            bytes[1] = 5;
            r.r2 = (byte) BYTES.getAndAdd(bytes, 0, (byte) 1);
        }

        @Arbiter
        public void after(IIII_Result r) {
            r.r3 = bytes[0];
            r.r4 = bytes[1];
        }
    }

    /** A strong exchange may not fail because the other half of its word has changed. */
    @JCStressTest
    @Outcome(id = {"3, 1, -2", "1, 3, -3"}, expect = ACCEPTABLE, desc = "Each got its own, and one the contested")
    @State
    public static class ShortCompareAndSet {
        final short[] shorts = {-1, -1, -1};

        private int claim(int own, short mark) {
            int gotOwn = SHORTS.compareAndSet(shorts, own, (short) -1, mark) ? 1 : 0;
            return gotOwn + (SHORTS.compareAndSet(shorts, 2, (short) -1, mark) ? 2 : 0);
        }

        @Actor
        public void first(III_Result r) {
            r.r1 = claim(0, (short) -2);
        }

        @Actor
        public void second(III_Result r) {
            r.r2 = claim(1, (short) -3);
        }

        @Arbiter
        public void after(III_Result r) {
            r.r3 = shorts[2];
        }
    }
}
