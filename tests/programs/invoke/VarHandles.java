// VarHandles on fields, statics, arrays and byte views, in several access modes.
// HotSpot 21.0.10 gets another result from its compiled getAndAdd on a byte than from its interpreter.
// options: -Xbatch -XX:+UnlockDiagnosticVMOptions -XX:DisableIntrinsic=_getAndAddByte
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

public class VarHandles {
    byte small; double real; String text = ""; final int fixed = 1;
    static long counter;

    static final VarHandle SMALL, REAL, TEXT, FIXED, COUNTER;
    static final VarHandle OBJECTS = MethodHandles.arrayElementVarHandle(Object[].class);
    static final VarHandle BIG_INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
    static final VarHandle LONGS = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    static {
        try {
            var lookup = MethodHandles.lookup();
            SMALL = lookup.findVarHandle(VarHandles.class, "small", byte.class);
            REAL = lookup.findVarHandle(VarHandles.class, "real", double.class);
            TEXT = lookup.findVarHandle(VarHandles.class, "text", String.class);
            FIXED = lookup.findVarHandle(VarHandles.class, "fixed", int.class);
            COUNTER = lookup.findStaticVarHandle(VarHandles.class, "counter", long.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] arguments) throws Throwable {
        VarHandles holder = new VarHandles();
        Check.hot("byte", i -> (byte) SMALL.getAndAdd(holder, (byte) 3)
            + (byte) SMALL.getAndBitwiseXor(holder, (byte) i));
        Check.hot("double", i -> (long) (double) REAL.compareAndExchange(holder, (double) i, i + 1.0));
        Check.hot("reference", i -> {
            TEXT.setRelease(holder, i % 2 == 0 ? "even" : "odd");
            VarHandle.fullFence();
            return (TEXT.compareAndSet(holder, "even", "swapped") ? 10 : 0) + ((String) TEXT.getAcquire(holder))
                .length();
        });
        Await.inParallel(3, thread -> {
            for (int i = 0; i < 10_000; i++) COUNTER.getAndAdd(2L);
            return 0;
        });
        Check.show("static", counter, (Object) COUNTER.getOpaque());

        byte[] bytes = new byte[16];
        ByteBuffer direct = ByteBuffer.allocateDirect(32);
        Check.hot("views", i -> {
            BIG_INTS.set(bytes, i % 13, i * 65599);
            LONGS.setVolatile(direct, 8, (long) i << 20);
            return (int) BIG_INTS.get(bytes, 5) + (long) LONGS.get(direct, 7);
        });
        Check.attempt("bounds", () -> (int) BIG_INTS.get(bytes, 13));
        Check.fails("store check", () -> OBJECTS.setVolatile((Object[]) new String[1], 0, (Object) 1));
        Check.fails("final", () -> FIXED.set(holder, 2));
        Check.fails("wrong type", () -> SMALL.set(holder, "text"));
        Check.fails("null", () -> TEXT.get((VarHandles) null));
        Check.show("as handle", TEXT.toMethodHandle(VarHandle.AccessMode.GET).invoke(holder));
    }
}
