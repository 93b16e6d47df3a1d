// What a thread sees of an object that it gets through a race, or of a class that another initialises.
package memory_model;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.invoke.VarHandle;
import java.util.function.IntSupplier;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.III_Result;
import org.openjdk.jcstress.infra.results.II_Result;
import org.openjdk.jcstress.infra.results.I_Result;

public class Publication {
    /** Escape analysis delays these allocations until the store that publishes them (JLS 17.5). */
    @JCStressTest
    @Outcome(id = {"-1, -1, -1", "3, 4, 5"}, expect = ACCEPTABLE, desc = "Unpublished or complete")
    @State
    public static class FinalFields {
        record Inner(long number) {}

        record Outer(int number, Inner inner, int[] elements) {}

        int seed = 3;
        Outer shared;

        @Actor
        public void writer() {
            shared = new Outer(seed, new Inner(seed + 1), new int[] {0, seed + 2});
        }

        @Actor
        public void reader(III_Result r) {
            Outer seen = shared;
            r.r1 = seen == null ? -1 : seen.number;
            r.r2 = seen == null ? -1 : (int) seen.inner.number;
            r.r3 = seen == null ? -1 : seen.elements[1];
        }
    }

    /** The constructor's store is overwritten, but not dead: the final field promises it to the reader. */
    @JCStressTest
    @Outcome(id = {"-1", "1", "2"}, expect = ACCEPTABLE, desc = "Unpublished, or no older than the constructor")
    @State
    public static class OverwrittenBehindFinal {
        static class Cell {
            int value;
        }

        static class Holder {
            final Cell cell;

            Holder(Cell cell) {
                cell.value = 1;
                this.cell = cell;
            }
        }

        double two = 2;
        Holder shared;

        /** Takes time with no branch or call, either of which would keep the first store alive. */
        private static double slowly(double x) {
            return Math.sqrt(Math.sqrt(Math.sqrt(x * x * x * x * x * x * x * x)));
        }

        @Actor
        public void writer() {
            Cell cell = new Cell();
            shared = new Holder(cell);
            double late = slowly(slowly(slowly(slowly(slowly(slowly(two))))));
            cell.value = (int) (Double.doubleToRawLongBits(late) >>> 61);
        }

        @Actor
        public void reader(I_Result r) {
            for (int i = 0; i < 200 && shared == null; i++) VarHandle.acquireFence();
            Holder seen = shared;
            r.r1 = seen == null ? -1 : seen.cell.value;
        }
    }

    /** The nursery is reused, so a late header or late clearing would show what an earlier array left there. */
    @JCStressTest
    @Outcome(id = {"-1, -1", "21, 0"}, expect = ACCEPTABLE, desc = "Unpublished, or whole and clear")
    @State
    public static class ArrayLengthAndZeros {
        int length = 21;
        Object shared;

        @Actor
        public void writer() {
            shared = new long[length];
        }

        @Actor
        public void reader(II_Result r) {
            long[] seen = (long[]) shared;
            if (seen == null) {
                r.r1 = r.r2 = -1;
                return;
            }
            int dirty = 0;
            for (int i = seen.length - 1; i >= 0; i--) {
                if (seen[i] != 0) dirty++;
                seen[i] = -1;
            }
            r.r1 = seen.length;
            r.r2 = dirty;
        }
    }

    /** A store of zero to a new object is dropped, which relies on its memory having been cleared. */
    @JCStressTest
    @Outcome(id = {"-1, -1, -1", "[09], 0, 0"}, expect = ACCEPTABLE, desc = "Defaults, or what was stored")
    @State
    public static class DefaultValues {
        static class Fields {
            byte stored;
            long zeroed;
            Object untouched;
        }

        Fields shared;

        @Actor
        public void writer() {
            Fields made = new Fields();
            made.stored = 9;
            made.zeroed = 0;
            shared = made;
        }

        @Actor
        public void reader(III_Result r) {
            Fields seen = shared;
            if (seen == null) {
                r.r1 = r.r2 = r.r3 = -1;
                return;
            }
            r.r1 = seen.stored;
            r.r2 = Long.bitCount(seen.zeroed);
            r.r3 = seen.untouched == null ? 0 : 1;
            seen.stored = -1;
            seen.zeroed = -1;
            seen.untouched = seen;
        }
    }

    /** Each state has a loader of its own, so that its threads race to resolve and initialise a class (JVMS 5.5). */
    @JCStressTest
    @Outcome(id = "100, 100", expect = ACCEPTABLE, desc = "The initialiser ran once, and to its end")
    @State
    public static class ClassInitialization {
        final IntSupplier reader = new FreshLoader().newReader();

        @Actor
        public void first(II_Result r) {
            r.r1 = reader.getAsInt();
        }

        @Actor
        public void second(II_Result r) {
            r.r2 = reader.getAsInt();
        }
    }

    public static class Counted {
        static int steps;

        static {
            for (int i = 0; i < 100; i++) {
                steps++;
                Thread.onSpinWait();
            }
        }
    }

    public static class Reader implements IntSupplier {
        @Override
        public int getAsInt() {
            return Counted.steps;
        }
    }

    static class FreshLoader extends ClassLoader {
        private static final byte[] COUNTED = bytesOf(Counted.class), READER = bytesOf(Reader.class);

        private static byte[] bytesOf(Class<?> type) {
            try (InputStream in = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
                return in.readAllBytes();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        IntSupplier newReader() {
            defineClass(null, COUNTED, 0, COUNTED.length);
            try {
                return (IntSupplier) defineClass(null, READER, 0, READER.length).getConstructor().newInstance();
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        }
    }
}
