import com.sun.jna.*;
import java.util.Arrays;

public class Calls {
    public interface Comparator extends Callback { int invoke(Pointer a, Pointer b); }
    public interface Start extends Callback { Pointer invoke(Pointer argument); }

    @Structure.FieldOrder({"quotient", "remainder"})
    public static class Division extends Structure implements Structure.ByValue { public long quotient, remainder; }

    public interface C extends Library {
        int snprintf(byte[] buffer, long size, String format, Object... values);
        void qsort(Pointer first, long count, long size, Comparator comparator);
        Division lldiv(long dividend, long divisor);
        int close(int descriptor) throws LastErrorException;
        int pthread_create(long[] thread, Pointer attributes, Start start, Pointer argument);
        int pthread_join(long thread, Pointer result);
    }

    static class Direct {
        static { Native.register("m"); }
        static native double ldexp(double fraction, int exponent);
    }

    public static void main(String[] arguments) {
        C c = Native.load("c", C.class);
        byte[] buffer = new byte[64];
        c.snprintf(buffer, buffer.length, "%s %d %.3f", "text", -7, Math.PI);
        System.out.println(Native.toString(buffer));

        int[] numbers = new java.util.Random(1).ints(5000, 0, 100_000).toArray();
        try (Memory memory = new Memory(4L * numbers.length)) {
            memory.write(0, numbers, 0, numbers.length);
            c.qsort(memory, numbers.length, 4, (a, b) -> Integer.compare(a.getInt(0), b.getInt(0)));
            System.out.println(Arrays.hashCode(memory.getIntArray(0, numbers.length)));
        }
        Division division = c.lldiv(1_000_000_000_007L, 1000);
        System.out.println(division.quotient + " " + division.remainder);
        try {
            c.close(-1);
        } catch (LastErrorException thrown) {
            System.out.println("errno " + thrown.getErrorCode());
        }
        double sum = 0;
        for (int i = 0; i < 200_000; i++) sum += Direct.ldexp(i, -i % 9);
        System.out.println(sum);

        Thread main = Thread.currentThread();
        Start start = argument -> {
            System.out.println("on another thread: " + (Thread.currentThread() != main));
            return null;
        };
        long[] thread = new long[1];
        c.pthread_create(thread, null, start, null);
        c.pthread_join(thread[0], null);
        java.lang.ref.Reference.reachabilityFence(start);
    }
}
